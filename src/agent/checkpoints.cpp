#include "agent/checkpoints.h"

#include <algorithm>
#include <cerrno>

#include "agent/home.h"
#include "core/error.h"
#include "core/layout.h"
#include "os/file.h"
#include "project/written_files.h"

namespace trimtab::agent {
namespace {

std::string staged_path(const Handover& handover) { return home::work(handover.key) + "/" + handover.id; }
std::string final_path(const CheckpointId& id) { return layout::checkpoint_dir(home::kHere, id); }

// A keeper takes its working folder back at any moment once the trial has ended.
std::string resolved_if_present(const std::string& path) try { return os::real_path(path); } catch (const os::Error&) {
  return path;
}

std::string view_root_of(AttemptKey key) {
  return resolved_if_present(layout::view_root(layout::working_folder(os::current_directory(), key.trial)));
}

// A checkpoint is moved away and deleted in the end, so a slip such as "." must not cost the user a project.
void check_is_movable(const std::string& source, AttemptKey key, const std::string& working_dir) {
  const std::string home_dir = os::current_directory();
  const std::string real_working_dir = resolved_if_present(working_dir);
  if (os::is_within(real_working_dir, source)) {
    throw InputError("it holds the trial's working directory; give a folder of its own");
  }
  // In a shared folder the trials' folders lie outside the home.
  const std::string trial_dir = resolved_if_present(layout::trial_dir(home_dir, key.trial));
  if (os::is_within(trial_dir, source)) {
    throw InputError("it holds TRIMTAB_TRIAL_DIR; give a folder within that");
  }
  const bool is_trials_own =
      os::is_within(source, trial_dir) || os::is_within(os::parent_path(source), home_dir + "/" + home::work(key));
  const bool is_where_it_runs = (os::is_within(working_dir, home_dir) && os::is_within(source, real_working_dir)) ||
                                os::is_within(source, view_root_of(key));
  if (os::is_within(source, home_dir) && !is_trials_own && !is_where_it_runs)
    throw InputError("it is a part of the experiment's state");
}

}  // namespace

Handover claim_checkpoint(AttemptKey key, std::int64_t number, const std::string& path,
                          const std::string& working_dir) {
  Handover handover{.key = key, .id = key.text() + "." + std::to_string(number)};
  if (os::exists(final_path(handover.id)) || os::exists(staged_path(handover))) return handover;  // by an earlier agent
  const bool is_views_link = project::is_views_link(path);
  if (!is_views_link && !os::exists(path))
    throw InputError("there is nothing at that path; a checkpoint is moved away when it is reported");
  const std::string source =
      is_views_link ? os::real_path(os::parent_path(path)) + "/" + os::file_name(path) : os::real_path(path);
  if (const std::string root = view_root_of(key); os::is_within(source, root))
    handover.view_path = source.substr(root.size());
  check_is_movable(source, key, working_dir);
  os::make_directories(home::work(key));
  try {
    os::rename_path(source, staged_path(handover));
  } catch (const os::Error& error) {
    if (error.code() != EXDEV) throw;
    handover.source = source;
  }
  return handover;
}

std::int64_t commit_checkpoint(const Handover& handover) {
  const std::string target = final_path(handover.id);
  if (os::exists(target)) return os::tree_bytes(target);
  std::string whole = staged_path(handover);
  if (!handover.source.empty()) {
    whole += ".copy";
    os::remove_tree(whole);
    os::copy_tree(handover.source, whole);
  }
  if (!handover.view_path.empty())
    project::replace_views_links(whole, layout::working_folder(home::kHere, handover.key.trial), handover.view_path);
  const std::int64_t bytes = os::sync_tree(whole);
  os::make_directories(layout::checkpoints_dir(home::kHere));
  os::rename_path(whole, target);
  os::sync_path(layout::checkpoints_dir(home::kHere));
  try {
    if (!handover.source.empty()) os::remove_tree(handover.source);
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the copy is good, wherever the original stays
  }
  return bytes;
}

bool has_unreported_checkpoint(AttemptKey key) {
  if (!os::exists(home::work(key))) return false;
  try {
    return std::ranges::any_of(os::list_directory(home::work(key)),
                               [](const std::string& name) { return name.starts_with("trimtab-checkpoint-"); });
  } catch (const os::Error&) {
    return false;  // the folder is the trial's, to do with as it likes
  }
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
  std::string doomed = home::kTrash + ("/" + os::file_name(path));
  try {
    os::make_directories(home::kTrash);
    os::rename_path(path, doomed);
  } catch (const os::Error&) {
    doomed = path;  // a full disk may have no room for another name
  }
  workers.run([doomed] { os::remove_tree(doomed); });
}

}  // namespace trimtab::agent
