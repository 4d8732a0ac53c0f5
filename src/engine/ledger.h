#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab {

// Decides which checkpoints to keep. A checkpoint is kept while something holds it, such as a trial that continues from
// it. Holds are not stored: each follows from the experiment's state, so none can be forgotten or left behind, whenever
// the controller dies.
class CheckpointLedger {
 public:
  // `experiment` must outlive the ledger. `clones` says whether the scheduler may ask for donors.
  CheckpointLedger(const Experiment& experiment, bool clones);

  // Call after a trial has changed. Returns the trials whose checkpoints may have lost a holder by it.
  std::vector<TrialId> note_change(const Trial& trial);

  // Everything that holds the checkpoint, in words for the user. A checkpoint without holders is to be deleted.
  [[nodiscard]] std::vector<std::string> holders(const Trial& trial, const Checkpoint& checkpoint) const;

  // The checkpoint that stands for the trial: its latest or its best, as `checkpoints.by` says.
  [[nodiscard]] const Checkpoint* primary_checkpoint(const Trial& trial) const;

  // Whether `keep_trials` lets the trial keep its checkpoints and the files from its working folder.
  [[nodiscard]] bool is_among_kept_trials(const Trial& trial) const;
  // The trial's checkpoints that have no holder.
  [[nodiscard]] std::vector<const Checkpoint*> unheld(const Trial& trial) const;

 private:
  void index(const Trial& trial);
  [[nodiscard]] bool is_preferred(const Checkpoint& checkpoint, const Checkpoint& other) const;
  [[nodiscard]] bool may_donate(const Trial& trial) const;

  const Experiment* experiment_;
  bool clones_;
  std::map<CheckpointId, std::set<TrialId>> clones_to_start_;  // by the checkpoint that they need
  std::map<TrialId, std::set<TrialId>> ended_with_data_;  // by trial: the ended runs that have checkpoints or files
};

}  // namespace trimtab
