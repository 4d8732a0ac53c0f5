#pragma once
// Decides which trial is better. Every view and every algorithm uses these functions.
#include <vector>

#include "core/experiment.h"
#include "core/observation.h"
#include "core/runs.h"

namespace trimtab {

// The first objective as a loss; NaN when there is none.
double first_loss(const Result& result, const Spec& spec);
std::vector<double> losses_of(const Result& result, const Spec& spec);

// The first constraint that the result breaks, or null.
const Constraint* broken_constraint(const Result& result, const Spec& spec);

// Whether the trial meets the constraints, and the rules, which it may predate or have been imported without.
bool is_feasible(const Trial& trial, const Spec& spec);

// Whether the trial's result stands: the trial succeeded, was stopped, or timed out with a value.
bool has_result(const Trial& trial, const Spec& spec);

// Whether the trial has a feasible result, with all its runs, and with every objective reported,
// unambiguous and not NaN.
bool can_be_best(const Trial& trial, const Spec& spec);

// Whether a trial that was cut short competes on equal terms with a finished one. It does under `take: best`, unless
// its value may be that of a single fold.
bool are_early_values_comparable(const Spec& spec);

// Whether the trial was imported only to guide the search, and does not compete with the sweep's own trials.
bool is_guide(const Trial& trial);

// The first objective whose value is unclear for this trial until `objective.passes` is set. Null if there is none, or
// the trial has no result.
const Objective* ambiguous_objective(const Trial& trial, const Spec& spec);

// The step to show for a trial: that of its latest report while it is live, and afterwards that of its value.
std::int64_t step_shown(const Trial& trial, const Spec& spec);

// The order of trials. Those that can be best come first. Among them guides come last, and a trial that ran to its end
// comes before one that did not, unless their values are comparable. The objectives decide next, with NaN last, and
// then the earlier trial wins. The winner of a race goes before every trial that it has beaten.
bool ranks_before(const Trial& trial, const Trial& other, const Spec& spec);

// Whether only their values decide which of the two ranks first.
bool compete_on_equal_terms(const Trial& trial, const Trial& other, const Spec& spec);

// As in runs.h. Once `repeat: {NAME: auto}` has found that runs agree exactly, a single run's value is exact too.
std::optional<ValueInterval> interval_of(const Trial& trial, const Experiment& experiment);

// Whether the trial that ranks first counts as the best. A guide does only while the experiment has no trials of its
// own.
bool may_win(const Trial& first, const Experiment& experiment);

// Null when no trial can be the best.
const Trial* best_trial(const Experiment& experiment);

// The trials that compete with the best on equal terms and that no other such trial dominates. They are sorted by the
// first objective.
std::vector<const Trial*> pareto_front(const Experiment& experiment);

// These translate a trial into what searchers and schedulers are told.
Observation::Status status_of(TrialState state);
Observation observation_of(const Trial& trial, const Spec& spec);

}  // namespace trimtab
