#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/decision_steps.h"
#include "core/options.h"

namespace trimtab::schedule {

// Successive halving compares trials at a few steps, its rungs, and lets one trial in `factor` continue from each.

// The steps min_step, min_step * factor, and so on: rounded, without repeats, and below max_step if there is one.
DecisionSteps geometric_rungs(std::string_view scheduler, const Value& options, double factor);

// The index of the highest rung at or below the step.
std::optional<std::size_t> rung_reached(std::span<const std::int64_t> rungs, std::int64_t step);

// Rounds down, except that a number within rounding error of the next integer becomes that integer.
std::int64_t whole_part(double number);

// The options `max_step`, `min_step` and `reduction_factor`.
std::vector<OptionSchema> rung_options();

}  // namespace trimtab::schedule
