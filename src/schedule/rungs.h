#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/options.h"

namespace trimtab::schedule {

// Successive halving compares trials at a few steps, its rungs, and lets one trial in `factor` continue from each.

// The steps first, first * factor, and so on: rounded, without repeats, and below `end` if there is one.
std::vector<std::int64_t> geometric_rungs(std::int64_t first, double factor, std::optional<std::int64_t> end);

// The index of the highest rung at or below the step.
std::optional<std::size_t> rung_reached(std::span<const std::int64_t> rungs, std::int64_t step);

// Rounds down, except that a number within rounding error of the next integer becomes that integer.
std::int64_t whole_part(double number);

// The options `max_step`, `min_step` and `reduction_factor`.
std::vector<OptionSchema> rung_options();

}  // namespace trimtab::schedule
