#pragma once
// The one rule for steps, whichever way a trial reports. docs/steps.md states it, and python/trimtab/_steps.py follows
// it as far as it needs to know where a trial waits.
#include <optional>

#include "core/agent_messages.h"
#include "core/events.h"

namespace trimtab {

// Whether the metrics, flattened, have the first objective. A step that is no sweep has none, so any metric will do.
bool has_objective(const Value& metrics, const Spec& spec);

// Whether a value of the objective without a step sums up the steps before it, and so is no further one: it follows the
// passes, a value that went back, or numbered steps that have reached `max_step`.
bool sums_up(const Result& result, const Objective& objective, std::optional<std::int64_t> max_step);

// The step of a report that names none.
std::int64_t implicit_step(const Trial& trial, const Reported& report, const Spec& spec,
                           std::optional<std::int64_t> max_step);

// Whether the scheduler is shown a value of the objective at this step. To compare like with like it sees one pass: the
// first, which under `passes: last` later ones extend.
bool is_on_curve(const Result& result, const StepMark& mark, const Objective& objective);

// The step whose value of the objective is provisional, unless a later one has appeared.
std::optional<std::int64_t> open_step(const Result& result, const Objective& objective);

}  // namespace trimtab
