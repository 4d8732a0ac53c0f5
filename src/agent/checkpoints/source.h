#pragma once
// What a reported path leads to, and whether it may be taken away. trimtab never moves or deletes what the trial did
// not make, and knows who made a file only in the folders that no one else writes to.
#include <string>

#include "core/ids.h"

namespace trimtab::agent {

// The file or folder that a report names as its checkpoint.
struct CheckpointSource {
  std::string path;       // absolute, and without links
  std::string view_path;  // its path in the trial's working folder, if it lies there
  bool is_trials_own = false;
};

// `path` is absolute. Throws InputError for one that cannot be a checkpoint, and os::Error.
CheckpointSource find_checkpoint_source(AttemptKey key, const std::string& path, const std::string& working_dir);

// Copies a source that has to stay where it is, which is slow. Throws InputError if nothing was written to the source
// during the attempt, or if it changes while it is copied; and os::Error.
void copy_checkpoint_source(AttemptKey key, const CheckpointSource& source, const std::string& target);

}  // namespace trimtab::agent
