#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab {

// The one place that knows what holds a checkpoint. Holds are not stored: each follows from the experiment's state,
// so none can be forgotten or left behind, whenever the controller dies.
class Ledger {
 public:
  // `experiment` must outlive the ledger. `clones` says whether the scheduler may ask for donors.
  Ledger(const Experiment& experiment, bool clones);

  // Call after a trial has changed. Returns the trials whose checkpoints may have lost a holder by it.
  std::vector<TrialId> note_change(const Trial& trial);

  // Everything that holds it, in words. Empty: it is to be deleted.
  [[nodiscard]] std::vector<std::string> holders(const Trial& trial, const Checkpoint& checkpoint) const;

  // The checkpoint that stands for the trial: its latest or its best, as `checkpoints.by` says.
  [[nodiscard]] const Checkpoint* foremost(const Trial& trial) const;

  // Whether `keep_trials` lets it keep its checkpoints, and what it wrote in its working folder.
  [[nodiscard]] bool is_among_kept_trials(const Trial& trial) const;
  // Those that have no holder.
  [[nodiscard]] std::vector<const Checkpoint*> unheld(const Trial& trial) const;

 private:
  void index(const Trial& trial);
  [[nodiscard]] bool is_preferred(const Checkpoint& checkpoint, const Checkpoint& other) const;
  [[nodiscard]] bool may_donate(const Trial& trial) const;

  const Experiment* experiment_;
  bool clones_;
  std::map<CheckpointId, std::set<TrialId>> clones_to_start_;  // by the checkpoint that they need
  std::set<TrialId> ended_with_data_;                          // with checkpoints or files
};

}  // namespace trimtab
