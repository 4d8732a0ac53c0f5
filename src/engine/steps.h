#pragma once
// The one rule for steps, whichever way a trial reports. docs/steps.md states it, and python/trimtab/_steps.py follows
// it as far as it needs to know where a trial waits.
#include <optional>

#include "core/events.h"

namespace trimtab {

// Whether the flattened metrics have the first objective. A pipeline's plain step has none, so any metric will do
// there.
bool has_objective(const Value& metrics, const Spec& spec);

// The step of a report that names none.
std::int64_t implicit_step(const Trial& trial, const Reported& report, const Spec& spec,
                           std::optional<std::int64_t> max_step);

// Whether the scheduler is shown a value of the objective at this step. To compare like with like, the scheduler sees
// only the first pass. Under `passes: last`, later passes extend that curve beyond its last step.
bool is_on_curve(const Result& result, const StepMark& mark, const Objective& objective);

// The step at which the objective's value is still provisional; nullopt once a later step has appeared.
std::optional<std::int64_t> open_step(const Result& result, const Objective& objective);

}  // namespace trimtab
