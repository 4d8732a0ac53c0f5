#include "verdict/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/runs.h"
#include "verdict/digits.h"

namespace trimtab::verdict {
namespace {

std::string doubt_about(const Constraint& constraint, const RunList& runs, const Spec& spec) {
  std::vector<double> values;
  for (const Trial& run : runs) values.push_back(run.result.value(constraint, spec.objectives.front()).value_or(NAN));
  const Scatter scatter = Scatter::of(values);
  const double reach =
      student_t_quantile(0.95, scatter.degrees) * std::sqrt(scatter.variance() / static_cast<double>(values.size()));
  if (!(constraint.violation(mean_of(values)) + reach > 0)) return "";
  return fmt::format(" Its {} is {} give or take {}, so it may break the constraint {}.", constraint.metric,
                     format_within(mean_of(values), reach), format_estimate(reach), constraint.text());
}

std::string doubt_about_seed(const RunList& runs, const Spec& spec) {
  if (Scatter::of(measurements(runs, spec.objectives.front())).squares > 0) return "";
  // Rounds through a list have its parameter too, which is no seed.
  Value own = runs.back().get().role->params.members();
  if (measurements(runs, spec.objectives.front()).size() < runs.size()) own.erase(spec.repeat.name);
  if (own.members().empty()) return " If the program fixes its seed, that says nothing of other seeds.";
  return fmt::format(" If the program ignores '{}', its noise is still unknown.", own.members().front().key);
}

}  // namespace

std::string caveats_about(const Trial& best, const Spec& spec) {
  std::string text;
  if (const auto failed = std::ranges::count_if(
          best.runs, [&spec](const Trial& run) { return run.has_failed() && !run_has_result(run, spec); });
      failed > 0)
    text += fmt::format(" Of the best trial's {} runs, {} failed, and its value leaves those out.", best.runs.size(),
                        failed);
  const RunList runs = finished_runs(best, spec);
  if (runs.size() < 2) return text;
  for (const Constraint& constraint : spec.constraints) text += doubt_about(constraint, runs, spec);
  return text + doubt_about_seed(runs, spec);
}

}  // namespace trimtab::verdict
