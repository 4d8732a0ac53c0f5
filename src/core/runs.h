#pragma once
// What the runs of a repeated trial add up to. docs/repeats.md has the rules as users see them.
#include <optional>
#include <vector>

#include "core/trial.h"

namespace trimtab {

// A trial that is not repeated is its own only run.
RunList runs_of(const Trial& trial);
// Null if the trial has no run with that id.
const Trial* find_run(const Trial& trial, TrialId id);

// What the run's program is given: the trial's parameters, and the run's own, such as its seed.
Params params_of_run(const Trial& run);

// Whether the run succeeded, was stopped, or timed out with a value.
bool run_has_result(const Trial& run, const Spec& spec);

// The runs with a result, but for those of an unfinished round. If some ran to their end, only those.
RunList finished_runs(const Trial& trial, const Spec& spec);
// The runs whose mean is the trial's value: a winner's confirmation runs, and otherwise `finished_runs`.
RunList counted_runs(const Trial& trial, const Spec& spec);
// The runs' values as independent measurements: one for each run or, where a race went through a list, for each round.
std::vector<double> measurements(const RunList& runs, const Objective& objective);

// The run whose attempts, checkpoint and files stand for the trial. That is the median run, or the worse of the two
// middle ones. Runs whose files were released come last. Without a result it is the run that explains the state.
const Trial& shown_run(const Trial& trial, const Spec& spec);

// Whether the trial has yet to give a result for some of the values in `repeat`'s list.
bool lacks_runs(const Trial& trial, const Spec& spec);

// Makes a trial that holds `first` as its only run. `pool_runs` must follow.
Trial with_first_run(Trial first);
// Sets a repeated trial's state, reason and result from its runs. It leaves any other trial as it is.
void pool_runs(Trial& trial, const Spec& spec);

// A range that holds the true value of the first objective nine times in ten.
struct ValueInterval {
  double low = 0;
  double high = 0;
};

// Nullopt where nothing is known of the noise, as for a trial with one run.
std::optional<ValueInterval> interval_of(const Trial& trial, const Spec& spec);

}  // namespace trimtab
