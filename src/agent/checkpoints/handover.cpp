#include "agent/checkpoints/handover.h"

#include <algorithm>
#include <cerrno>

#include "agent/protocol/home.h"
#include "core/layout.h"
#include "os/file.h"
#include "project/walk.h"
#include "project/written_files.h"
#include "store/ownership.h"

namespace trimtab::agent {
namespace {

std::string staged_path(const Handover& handover) { return home::work(handover.key) + "/" + handover.id; }
std::string final_path(const CheckpointId& id) { return layout::checkpoint_dir(home::kHere, id); }
CheckpointId id_of(AttemptKey key, std::int64_t number) { return key.text() + "." + std::to_string(number); }

}  // namespace

std::int64_t first_free_number(AttemptKey key, std::int64_t number) {
  while (is_checkpoint_foreign(home::kHere, id_of(key, number))) ++number;
  return number;
}

Handover claim_checkpoint(AttemptKey key, std::int64_t number, const std::string& path,
                          const std::string& working_dir) {
  Handover handover{.key = key, .id = id_of(key, number)};
  if (os::exists(final_path(handover.id)) || os::exists(staged_path(handover))) return handover;  // by an earlier agent
  handover.source = find_checkpoint_source(key, path, working_dir);
  handover.needs_copy = !handover.source.is_trials_own;
  os::make_directories(home::work(key));
  try {
    if (handover.source.is_trials_own) os::rename_path(handover.source.path, staged_path(handover));
  } catch (const os::Error& error) {
    if (error.code() != EXDEV) throw;
    handover.needs_copy = true;
  }
  return handover;
}

std::int64_t commit_checkpoint(const Handover& handover) {
  const std::string target = final_path(handover.id);
  if (os::exists(target)) return os::tree_bytes(target);
  const CheckpointSource& source = handover.source;
  std::string whole = staged_path(handover);
  if (handover.needs_copy) {
    whole += ".copy";
    os::remove_tree(whole);
    source.is_trials_own ? os::copy_tree(source.path, whole) : copy_checkpoint_source(handover.key, source, whole);
  }
  if (source.is_trials_own && !source.view_path.empty())
    project::replace_links_made_by_view(whole, layout::working_folder(home::kHere, handover.key.trial),
                                        source.view_path);
  const std::int64_t bytes = os::sync_tree(whole);
  os::make_directories(layout::checkpoints_dir(home::kHere));
  mark_checkpoint(home::kHere, handover.id);
  os::rename_path(whole, target);
  os::sync_path(layout::checkpoints_dir(home::kHere));
  try {
    if (handover.needs_copy && source.is_trials_own) os::remove_tree(source.path);
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the copy is good, wherever the original stays
  }
  return bytes;
}

bool has_unreported_checkpoint(AttemptKey key) {
  return std::ranges::any_of(project::names_in(home::work(key)), [](const project::DirEntry& entry) {
    return entry.text.starts_with("trimtab-checkpoint-");
  });
}

bool is_checkpoint_id(const CheckpointId& id) {
  return !id.empty() && id.front() != '.' && id.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

void restore_checkpoint(const CheckpointId& id, AttemptKey key) {
  os::make_directories(home::work(key));
  os::copy_tree(final_path(id), home::restored(key));
}

void discard(const std::string& path, os::WorkerPool& workers) {
  if (!os::link_info(path)) return;
  std::string trash_path = home::kTrash + ("/" + os::file_name(path));
  try {
    os::make_directories(home::kTrash);
    os::rename_path(path, trash_path);
  } catch (const os::Error&) {
    trash_path = path;  // a full disk may have no room for another name
  }
  workers.run([trash_path] { os::remove_tree(trash_path); });
}

}  // namespace trimtab::agent
