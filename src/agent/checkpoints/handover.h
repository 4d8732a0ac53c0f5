#pragma once
// A checkpoint goes from the trial's path to the attempt's work folder, and from there, once it is synced, into
// layout::checkpoint_dir. Each move is a rename, so the next agent can take up a hand-over at any point.
// A checkpoint that the trial did not make is copied, and the original is left in place.
#include <cstdint>
#include <string>

#include "agent/checkpoints/source.h"
#include "core/ids.h"
#include "os/worker_pool.h"

namespace trimtab::agent {

// A reported checkpoint that is on its way into the agent's keeping.
struct Handover {
  AttemptKey key;
  CheckpointId id;
  CheckpointSource source;
  bool needs_copy = false;  // the source is not the trial's own, or lies on another file system
};

// The first of the attempt's checkpoint numbers from `number` on whose place no entry of the user's takes.
std::int64_t first_free_number(AttemptKey key, std::int64_t number);

// The quick part: moves the checkpoint into the work folder, if a rename can do that. `path` is absolute.
// Throws InputError for a path that cannot be a checkpoint, and os::Error.
Handover claim_checkpoint(AttemptKey key, std::int64_t number, const std::string& path, const std::string& working_dir);
// The slow part: copies if need be, syncs, and renames into place. Returns the checkpoint's size.
// Throws as claim_checkpoint does.
std::int64_t commit_checkpoint(const Handover& handover);

// Whether the SDK has left a folder in the attempt's work folder that no report handed over.
bool has_unreported_checkpoint(AttemptKey key);

// Whether the id is safe to use as the name of a checkpoint's folder.
bool is_checkpoint_id(const CheckpointId& id);
// Makes the attempt's private copy at home::restored. Slow.
void restore_checkpoint(const CheckpointId& id, AttemptKey key);

// Removes a folder from its place at once, and from the disk in the background.
void discard(const std::string& path, os::WorkerPool& workers);

}  // namespace trimtab::agent
