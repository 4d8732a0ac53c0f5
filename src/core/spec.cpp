#include "core/spec.h"

#include <algorithm>

namespace trimtab {
namespace {

// Some counts of workers that the space can give, among them the smallest and the largest.
std::vector<std::int64_t> extreme_counts(const WorkerCount& workers, const Space& space) {
  const auto index = space.index_of(workers.parameter);
  if (!index) return {workers.fixed};
  const Parameter& parameter = space[*index];
  std::vector<std::int64_t> counts(parameter.is_conditional() ? 1 : 0, 1);
  for (const Value& value : parameter.values) counts.push_back(value.as_int());
  if (!parameter.is_numeric()) return counts;
  for (const double end : {parameter.low, parameter.high})
    counts.push_back(static_cast<std::int64_t>(parameter.snap(end)));
  return counts;
}

}  // namespace

std::int64_t WorkerCount::of(const Params& params) const {
  return parameter.empty() || !params[parameter].is_int() ? fixed : std::max(fixed, params[parameter].as_int());
}

std::int64_t WorkerCount::fewest(const Space& space) const { return std::ranges::min(extreme_counts(*this, space)); }
std::int64_t WorkerCount::most(const Space& space) const { return std::ranges::max(extreme_counts(*this, space)); }

void keep_passes(const Spec& previous, Spec& next) {
  next.objectives.front().starts_over = previous.objectives.front().starts_over;
  if (previous.objectives.front().passes != Objective::Passes::kLast) return;
  for (Objective& objective : next.objectives) {
    if (objective.passes == Objective::Passes::kUnset) objective.passes = Objective::Passes::kLast;
  }
}

Params params_of_defaults(const Spec& spec) {
  if (spec.learns_space) return spec.defaults;
  Params params = Value::map();
  for (const Parameter& parameter : spec.space.parameters()) {
    if (const Value* given = spec.defaults.find(parameter.name)) {
      params.set(parameter.name, *given);
    } else if (parameter.kind == Parameter::Kind::kConstant && !parameter.is_conditional()) {
      params.set(parameter.name, parameter.values.front());
    }
  }
  return params;
}

bool leaves_this_machine(const Spec& spec) {
  return std::ranges::any_of(spec.executors, [](const Component& executor) { return executor.name != "local"; });
}

}  // namespace trimtab
