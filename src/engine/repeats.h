#pragma once
// The search's runs of a repeated trial. races.h has the runs that follow the search.
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/paired_runs.h"
#include "engine/recorder.h"

namespace trimtab {

// The role of a run of the search: its value from the list or, under `auto`, its trial's number.
RunRole search_role(TrialId run, const Repeat& repeat);
// Queues the trial's run on the next value of the list.
void add_search_run(Recorder& recorder, const Trial& trial);
// Cancels a trial that is between two of its runs, through the next one, which `retry` can bring back. It leaves any
// other trial as it is.
void cancel_next_run(Recorder& recorder, const Trial& trial, const std::string& reason);
// After a change to `repeat`: the runs that have no result yet get their values anew.
void renew_search_roles(Recorder& recorder);

// Throws InputError if the results so far could not be compared with those under the new `repeat`.
void check_change_of_repeat(const Experiment& experiment, const Repeat& next);

// Takes each trial through the list of `repeat`, one run after another, and skips the rest once the trial is hopeless.
// It does nothing in a sweep without such a list.
class Repeats {
 public:
  explicit Repeats(Recorder& recorder);

  // Call after a run of the trial has been added or has changed state.
  void note_change(const Trial& trial);
  // Decides about each trial that is between two runs. Returns whether a run was queued.
  bool tend();

  // How many further runs the unfinished trials may need.
  [[nodiscard]] std::int64_t runs_owed() const { return runs_owed_; }
  // A trial whose next run may start beside its other runs, or null. That run might have been skipped, so this is only
  // for a slot that no new trial takes, unless the trial has to make all its runs anyway.
  [[nodiscard]] const Trial* trial_for_spare_slot(bool has_more_trials) const;

 private:
  void note_complete(const Trial& trial);
  // Nullopt if the trial goes on, or if it was stopped and there is no complete trial yet to compare it with.
  [[nodiscard]] std::optional<Standing> reason_to_skip(const Trial& trial) const;
  [[nodiscard]] bool has_budget() const;

  Recorder* recorder_;
  Caution caution_ = Caution::kForSearch;
  std::map<TrialId, std::int64_t> unfinished_;  // each with the number of runs that it may still need
  std::int64_t runs_owed_ = 0;                  // the sum of those numbers
  std::set<TrialId> between_runs_;              // the unfinished trials without a live run
  std::vector<const Trial*> rivals_;            // the complete trials that may be the best and that no other dominates
  const Trial* complete_ = nullptr;             // the latest trial that has made all its runs
};

}  // namespace trimtab
