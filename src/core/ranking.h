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

// Concluded, within the constraints, and with every objective reported and not NaN.
bool can_be_best(const Trial& trial, const Spec& spec);

// Those that can be best come first; then by the first objective, with NaN last; then the earlier trial.
bool ranks_before(const Trial& trial, const Trial& other, const Spec& spec);

// Null when no trial can be best.
const Trial* best_trial(const Experiment& experiment);

// The trials that can be best and that no other dominates, by the first objective.
std::vector<const Trial*> pareto_front(const Experiment& experiment);

Observation::Status status_of(TrialState state);
Observation observation_of(const Trial& trial, const Spec& spec);

}  // namespace trimtab
