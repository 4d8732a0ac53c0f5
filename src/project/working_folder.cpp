#include "project/working_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/layout.h"
#include "project/walk.h"
#include "project/written_files.h"
#include "store/state_folder.h"

namespace trimtab::project {
namespace {

std::uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

// A gang's workers may be on several hosts, where making a folder is the one lock that always holds.
class GangLock {
 public:
  explicit GangLock(std::string path) : path_(std::move(path)) {
    constexpr Millis kPatience = 600'000;
    constexpr useconds_t kPause = 5000;
    for (const Millis began = os::monotonic_ms(); mkdir(path_.c_str(), S_IRWXU) != 0; usleep(kPause)) {
      if (errno != EEXIST || os::monotonic_ms() - began > kPatience) os::fail("lock", path_);
    }
  }
  GangLock(const GangLock&) = delete;
  GangLock& operator=(const GangLock&) = delete;
  ~GangLock() { rmdir(path_.c_str()); }

 private:
  std::string path_;
};

bool has_moved_an_overlay(const std::vector<std::string>& changed, const std::vector<std::string>& covered) {
  return std::ranges::any_of(changed, [&covered](const std::string& path) { return contains_any(path, covered); });
}

// Compiled modules stay for the next trial. Numba's caches, which lie beside them, may hold this trial's parameters.
void remove_all_but_bytecode(const std::string& folder) {
  for (const DirEntry& name : names_in(folder)) {
    if (!name.text.ends_with(".pyc")) os::remove_tree(child_of(folder, name.text));
  }
}

std::string gang_lock_path(const std::string& folder, AttemptKey key) {
  return fmt::format("{}.{}.lock", folder, key.attempt);
}

}  // namespace

WorkingFolder::WorkingFolder(FolderPlan plan) : plan_(std::move(plan)), home_(os::current_directory()) {
  if (plan_.in_place) return;
  os::make_directories(layout::work_dir(home_));
  work_dir_ = os::real_path(layout::work_dir(home_));
  constexpr std::size_t kNameLength = 8;
  spare_folder_ = work_dir_ + "/spare-" + new_experiment_id().substr(0, kNameLength);
}

WorkingFolder::~WorkingFolder() {
  try {
    if (!attempt_) discard();
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the end of the run clears what is left
  }
}

std::string WorkingFolder::trial_dir() const { return layout::trial_dir(home_, attempt_->key.trial); }
std::string WorkingFolder::trial_folder() const { return child_of(work_dir_, id_in_names(attempt_->key.trial)); }
std::string WorkingFolder::gang_members_dir() const {
  return fmt::format("{}/workers-{}", trial_folder(), attempt_->key.attempt);
}
std::string WorkingFolder::root() const { return plan_.in_place ? "" : layout::view_root(view_->folder()); }

bool WorkingFolder::has_repository() const {
  for (std::string folder = view_->project(); !folder.empty(); folder = folder_of(folder)) {
    if (view_->listing().contains(folder + "/.git")) return true;
  }
  return false;
}

void WorkingFolder::build(View::Use use, const std::string& folder) {
  try {
    view_ = std::make_unique<View>(plan_, folder, use);
  } catch (const os::Error&) {
    if (use != View::Use::kJoinGang) os::remove_tree(folder);
    throw;
  }
  inode_ = inode_of(folder);
  observer_.emplace(*view_, plan_);
}

void WorkingFolder::discard() {
  observer_.reset();
  view_.reset();
  if (!plan_.in_place) os::remove_tree(spare_folder_);
}

bool WorkingFolder::enter(const AttemptSetup& attempt) {
  attempt_ = attempt;
  has_files_put_back_ = false;
  if (plan_.in_place) {
    if (!view_ && plan_.counts_reads) build(View::Use::kInPlace, "");
  } else if (attempt.in_gang) {
    join_gang();
  } else {
    if (attempt.key.attempt > 0) {
      store_and_remove(trial_folder(), trial_dir());
      if (attempt.discard_files) remove_written_files(trial_dir());
      has_files_put_back_ = has_written_files(trial_dir());
    }
    // The agent may have taken a checkpoint out of the view just as the last trial left.
    if (view_ && observer_->was_written_to_meanwhile()) discard();
    if (!view_) build(View::Use::kAlone, spare_folder_);
    // A fork parent's imports may read what this trial left, and would pass that on to other trials.
    attempt_->may_fork = attempt.may_fork && !has_files_put_back_;
    if (!attempt_->may_fork) {
      view_->move_to(trial_folder());
    } else if (symlink(os::file_name(spare_folder_).c_str(), trial_folder().c_str()) != 0) {
      os::fail("make the link", trial_folder());
    }
    if (has_files_put_back_) {
      view_->unmount(true);
      put_back_written(trial_dir(), *view_);
      view_->remount();
      observer_->rewatch();
    }
  }
  if (observer_) observer_->begin_attempt(attempt.writes_bytecode, has_files_put_back_);
  return attempt_->may_fork;
}

std::optional<std::string> WorkingFolder::keep_imported_folders() {
  if (plan_.in_place) return std::nullopt;
  if (view_->has_written_overlay()) return "a large file or a crowded folder";
  std::vector<std::string> folders;
  std::optional<std::string> file;
  for (const std::string& path : differences(view_->folder(), view_->listing(), view_->covered_paths())) {
    const auto note = [&](const std::string& inner, os::FileInfo::Kind kind) {
      folders.push_back(inner.empty() ? path : child_of(path, inner));
      if (kind == os::FileInfo::Kind::kDirectory && !view_->listing().contains(path)) return true;
      file = os::relative_path(folders.back(), plan_.project);
      return false;
    };
    const auto kind = os::link_info(view_->location(path)).value_or(os::FileInfo{}).kind;
    if (!note("", kind) || !walk(view_->location(path), note)) return file;
  }
  for (const std::string& path : folders) view_->add_folder(path);
  return std::nullopt;
}

bool WorkingFolder::may_have_written() const {
  if (plan_.in_place) return false;
  return attempt_->in_gang || has_files_put_back_ || observer_->may_have_writes() || view_->has_written_overlay();
}

bool WorkingFolder::leave() {
  if (plan_.in_place) {
    attempt_.reset();
    return false;
  }
  if (attempt_->in_gang) return leave_gang();
  // An attempt that was given up has lost its folder to the trial's next one.
  if (inode_of(trial_folder()) != inode_ || !os::exists(listing_file(trial_folder()))) {
    attempt_.reset();
    discard();
    return false;
  }
  const bool has_written = may_have_written();
  bool has_files = false;
  if (has_written) {
    view_->unmount(false);
    std::vector<std::string> paths = differences(view_->folder(), view_->listing(), view_->covered_paths());
    if (has_moved_an_overlay(paths, view_->covered_paths())) {
      view_->unmount(true);
      paths = differences(view_->folder(), view_->listing());
    }
    std::vector<std::string> uppers;
    for (const View::Mount& mount : view_->mounts()) {
      if (mount.is_hidden && !mount.overlay.is_mounted()) uppers.push_back(view_->upper_root(mount));
    }
    has_files = store_written(view_->folder(), paths, uppers, trial_dir());
    for (const std::string& path : paths) view_->restore(path);
    const auto is_listed = [this](const std::string& path) { return view_->listing().contains(path); };
    if (std::ranges::any_of(paths, is_listed)) view_->save_listing();
    view_->remount();
  }
  for (const std::string& path : observer_->bytecode_folders()) remove_all_but_bytecode(view_->location(path));
  attempt_->may_fork ? os::remove_tree(trial_folder()) : view_->move_to(spare_folder_);
  attempt_.reset();
  if (has_written) observer_->rewatch();
  return has_files;
}

// ---- A gang's workers on one file system share a view, which the first makes and the last removes

void WorkingFolder::join_gang() {
  attempt_->may_fork = false;
  discard();
  const GangLock lock(gang_lock_path(trial_folder(), attempt_->key));
  if (os::exists(gang_members_dir())) {
    build(View::Use::kJoinGang, trial_folder());
  } else {
    store_and_remove(trial_folder(), trial_dir());
    if (attempt_->discard_files) remove_written_files(trial_dir());
    build(View::Use::kFirstOfGang, trial_folder());
    has_files_put_back_ = has_written_files(trial_dir());
    put_back_written(trial_dir(), *view_);
  }
  os::make_directories(child_of(gang_members_dir(), std::to_string(attempt_->key.rank)));
}

bool WorkingFolder::leave_gang() {
  observer_.reset();
  view_.reset();
  const GangLock lock(gang_lock_path(trial_folder(), attempt_->key));
  rmdir(child_of(gang_members_dir(), std::to_string(attempt_->key.rank)).c_str());
  const bool has_files = rmdir(gang_members_dir().c_str()) == 0 && store_and_remove(trial_folder(), trial_dir());
  attempt_.reset();
  return has_files;
}

bool rescue_written_files(const std::string& home, TrialId trial) {
  return store_and_remove(layout::working_folder(home, trial), layout::trial_dir(home, trial));
}

}  // namespace trimtab::project
