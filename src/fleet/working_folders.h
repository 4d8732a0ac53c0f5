#pragma once
#include <string>
#include <vector>

#include "core/agent_messages.h"
#include "core/experiment.h"

namespace trimtab::fleet {

// Where a run by hand would start, with its links resolved.
std::string project_folder(const Configuration& configuration);
// What trials may read without that counting, as absolute paths: the config file, the inputs and what is shared.
std::vector<std::string> uncounted_paths(const Configuration& configuration);

// The controller's part in trials' working folders: the run's snapshot of the project, and the plan for each host.
class WorkingFolders {
 public:
  // `experiment` must outlive this object.
  WorkingFolders(const Experiment& experiment, std::string state_dir);

  // Takes the snapshot for the hosts that see the state folder. Without one, each host takes the project as it finds
  // it. Throws os::Error.
  void take_snapshot();
  // Adds the working directory and its plan. `home` is the state folder, unless the host `needs_transfer`.
  void complete(Launch& launch, TrialId trial, const std::string& home, bool needs_transfer) const;
  // Once no trial runs: stores what killed ones have left, and removes the snapshots and the working folders.
  void clear() const;

 private:
  const Experiment* experiment_;
  std::string state_dir_;
  FolderPlan plan_;  // the part that all hosts have in common
  bool has_project_ = false;
};

}  // namespace trimtab::fleet
