#include "schedule/rungs.h"

#include <algorithm>
#include <cmath>

#include "schedule/registry.h"

namespace trimtab::schedule {

DecisionSteps geometric_rungs(std::string_view scheduler, const Value& options, double factor) {
  check_below_max_step(scheduler, options, "min_step");
  const double limit = options["max_step"].maybe_number().value_or(1e15);
  std::vector<std::int64_t> rungs;
  for (int power = 0;; ++power) {
    const double step = std::round(options["min_step"].as_number() * std::pow(factor, power));
    if (step >= limit) return {.at = std::move(rungs)};
    if (rungs.empty() || std::llround(step) > rungs.back()) rungs.push_back(std::llround(step));
  }
}

std::optional<std::size_t> rung_reached(std::span<const std::int64_t> rungs, std::int64_t step) {
  const auto above = std::ranges::upper_bound(rungs, step);
  if (above == rungs.begin()) return std::nullopt;
  return static_cast<std::size_t>(above - rungs.begin()) - 1;
}

std::int64_t whole_part(double number) { return static_cast<std::int64_t>(std::floor(number + 1e-6)); }

std::vector<OptionSchema> rung_options() {
  return {max_step_option(), min_step_option(),
          number_option("reduction_factor", 3, 1.1, 1000, "one trial in this many goes on from each rung")};
}

}  // namespace trimtab::schedule
