#pragma once
// Which trial is better. Every view and every algorithm goes through these.
#include <optional>
#include <vector>

#include "core/experiment.h"
#include "core/observation.h"

namespace trimtab {

// The first objective as a loss; NaN when there is none.
double first_loss(const Result& result, const Spec& spec);

// The first constraint that the result breaks, or null.
const Constraint* broken_constraint(const Result& result, const Spec& spec);

// Succeeded, stopped, or timed out with a value: its result stands.
bool has_result(const Trial& trial, const Spec& spec);

// It has a result, within the constraints, and with every objective reported, unambiguous and not NaN.
bool can_be_best(const Trial& trial, const Spec& spec);

// Whether a trial that did not run to its end competes on equal terms. Its best so far does, but not that of one fold.
bool are_early_values_comparable(const Spec& spec);

// An imported trial that guides the search, and does not compete with the sweep's own.
bool is_guide(const Trial& trial);

// The first objective of a trial with a result for which `objective.passes` has to be set, or null.
const Objective* ambiguous_objective(const Trial& trial, const Spec& spec);

// The step of the trial's value once it has ended, and until then that of its latest report.
std::int64_t step_shown(const Trial& trial, const Spec& spec);

// Those that can be best come first. Among them guides come last, and a trial that ran to its end comes before one that
// did not, unless their values are comparable. Then by the objectives, with NaN last; then the earlier.
bool ranks_before(const Trial& trial, const Trial& other, const Spec& spec);

// Whether the trial that ranks first is the best: a guide is only while the experiment has no trials of its own.
bool may_win(const Trial& first, const Experiment& experiment);

// Null when no trial is.
const Trial* best_trial(const Experiment& experiment);

// The trials that compete with the best on equal terms and that no other of those dominates, by the first objective.
std::vector<const Trial*> pareto_front(const Experiment& experiment);

Observation::Status status_of(TrialState state);
Observation observation_of(const Trial& trial, const Spec& spec);

}  // namespace trimtab
