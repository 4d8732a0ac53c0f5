#pragma once
#include <memory>
#include <optional>
#include <string>

#include "core/ids.h"
#include "core/project_files.h"
#include "project/observer.h"
#include "project/view.h"

namespace trimtab::project {

// The attempt that is to run in a working folder.
struct AttemptSetup {
  AttemptKey key;
  bool in_gang = false;
  bool may_fork = false;  // it may be forked from a parent that imported from this folder, which must then not move
  bool discard_files = false;  // what the trial's earlier attempts wrote is not put back
  bool writes_bytecode = true;
};

// A view that serves one trial after another, so that each pays only for what it changes. It belongs to a
// single-threaded process whose current directory is an agent's home. Its functions throw os::Error.
class WorkingFolder {
 public:
  explicit WorkingFolder(FolderPlan plan);
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  // A folder that an attempt has not left stays on the disk, for `rescue_written_files`.
  ~WorkingFolder();

  [[nodiscard]] const FolderPlan& plan() const { return plan_; }

  // Prepares the folder for an attempt, with what the trial wrote before. Returns whether the attempt may be a fork.
  bool enter(const AttemptSetup& attempt);
  // The folder that stands for "/" in the attempt's paths. Empty where trials run in place.
  [[nodiscard]] std::string root() const;
  [[nodiscard]] bool has_repository() const;
  [[nodiscard]] Observer* observer() { return observer_ ? &*observer_ : nullptr; }

  // For a process that offers to be a fork parent: keeps the folders that its imports have made, for all its trials.
  // Returns a file that the imports have written, if any, since later trials would lack it.
  std::optional<std::string> keep_imported_folders();

  // Whether `leave` would move anything.
  [[nodiscard]] bool may_have_written() const;
  // Moves what the attempt wrote into its trial's folder, and restores the view. Returns whether the trial has files.
  bool leave();

 private:
  void build(View::Use use, const std::string& folder);
  void join_gang();
  bool leave_gang();
  void discard();
  [[nodiscard]] std::string trial_dir() const;
  [[nodiscard]] std::string trial_folder() const;
  [[nodiscard]] std::string gang_members_dir() const;

  FolderPlan plan_;
  std::string home_;
  std::string work_dir_;
  std::string spare_folder_;  // where the view lies between trials
  std::unique_ptr<View> view_;
  std::optional<Observer> observer_;
  std::optional<AttemptSetup> attempt_;
  std::uint64_t inode_ = 0;
  bool has_files_put_back_ = false;
};

// Stores what a trial wrote in a working folder whose owning process has died, if there is one. Returns whether the
// trial has files. Throws os::Error.
bool rescue_written_files(const std::string& home, TrialId trial);

}  // namespace trimtab::project
