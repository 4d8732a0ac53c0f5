#pragma once
#include <map>
#include <optional>
#include <set>

#include "core/experiment.h"

namespace trimtab::simulator {

// Follows the stored events, and checks the promises about repeated runs and races.
class RepeatAuditor {
 public:
  // Call these around applying each event to the experiment.
  void before(const Event& event, const Experiment& experiment);
  void after(const Event& event, const Experiment& experiment);
  // Call after each commit, when the engine has made all decisions that it could.
  void check_committed(const Experiment& experiment);
  // Call when the sweep has finished, other than by `limits.time`.
  void check_finished(const Experiment& experiment) const;

 private:
  void check_new_run(TrialId id, const RunRole& role, const Experiment& experiment);
  void check_value(const Trial& trial, const Spec& spec) const;
  void check_winner(const Experiment& experiment) const;

  std::set<TrialId> changed_;       // the trials with an ended run or a new standing since the last commit
  std::set<TrialId> beyond_limit_;  // runs past `limits.runs`, which must be canceled at once
  std::set<TrialId> canceled_;      // the trials that the user canceled and has not retried
  std::map<TrialId, std::int64_t> runs_when_chosen_;  // by winner: how many runs it had when it was chosen
  std::set<TrialId> beaten_;                          // the trials that the latest winner has to rank before
  std::set<TrialId> with_checkpoint_;                 // the runs that had a checkpoint when they succeeded
};

}  // namespace trimtab::simulator
