#pragma once
#include <memory>
#include <optional>
#include <string>

#include "core/ids.h"
#include "core/project_files.h"
#include "project/observer.h"
#include "project/view.h"

namespace trimtab::project {

struct Occupant {
  AttemptKey key;
  bool in_gang = false;
  bool may_fork = false;       // from a parent that has imported from this folder, which then has to keep its path
  bool discard_files = false;  // what its earlier attempts wrote is not to be put back
  bool writes_bytecode = true;
};

// A view that serves one trial after another, so that each pays only for what it changes. It belongs to a process
// with one thread, whose current directory is an agent's home. Its functions throw os::Error.
class WorkingFolder {
 public:
  explicit WorkingFolder(FolderPlan plan);
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  // One that is still occupied stays on the disk, for `rescue_written_files`.
  ~WorkingFolder();

  [[nodiscard]] const FolderPlan& plan() const { return plan_; }

  // Makes it ready for an attempt, with what the trial wrote before. Returns whether that may be a fork.
  bool enter(const Occupant& occupant);
  // Stands for "/" in the occupant's paths. Empty where trials run in place.
  [[nodiscard]] std::string root() const;
  [[nodiscard]] bool has_repository() const;
  [[nodiscard]] Observer* observer() { return observer_ ? &*observer_ : nullptr; }

  // For a process that offers to be a fork parent. Folders that its imports have made stay for all its trials.
  // Returns a file that they have written, which later trials would lack.
  std::optional<std::string> keep_imported_folders();

  // Whether `leave` would move anything.
  [[nodiscard]] bool may_have_written() const;
  // Moves what the occupant wrote into its trial's folder, and undoes its changes. Returns whether that has files.
  bool leave();

 private:
  void build(View::Use use, const std::string& folder);
  void join_gang();
  bool leave_gang();
  void discard();
  [[nodiscard]] std::string trial_dir() const;
  [[nodiscard]] std::string trial_folder() const;
  [[nodiscard]] std::string gang_roll() const;

  FolderPlan plan_;
  std::string home_;
  std::string work_dir_;
  std::string spare_folder_;  // where it lies between trials
  std::unique_ptr<View> view_;
  std::optional<Observer> observer_;
  std::optional<Occupant> occupant_;
  std::uint64_t inode_ = 0;
  bool has_files_put_back_ = false;
};

// Stores what a trial wrote in a working folder that its keeper has left behind, if there is one. Returns whether the
// trial has files. Throws os::Error.
bool rescue_written_files(const std::string& home, TrialId trial);

}  // namespace trimtab::project
