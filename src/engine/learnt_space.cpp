#include "engine/learnt_space.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/offer.h"
#include "core/runs.h"
#include "engine/learnt_conditions.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostLearntParameters = 2000;

Value range_of(const Parameter& parameter) {
  Parameter plain = parameter;
  plain.when.clear();
  plain.when_expression.clear();
  return to_value(Space({std::move(plain)}))[parameter.name];
}

// Whether each value of one range lies on the other's grid, if that is continued.
bool share_grid(const Parameter& one, const Parameter& other) {
  if (one.step != other.step || one.step == 0 || one.wide || other.wide) return false;
  const double steps = (one.low - other.low) / one.step;
  return std::abs(steps - std::round(steps)) < 1e-9;
}

// The smallest range that holds both. Numbers and a choice have none, and then the first stands.
Parameter united(Parameter known, const Parameter& other) {
  if (known.is_numeric() != other.is_numeric()) return known;
  for (const Value& option : other.values) {
    if (std::ranges::none_of(known.values, [&option](const Value& one) { return identical(one, option); }))
      known.values.push_back(option);
  }
  if (!known.is_numeric() || range_of(known) == range_of(other)) return known;
  Parameter both{.name = known.name, .log = known.log && other.log, .step = share_grid(known, other) ? known.step : 0};
  if (known.kind == Parameter::Kind::kInt && other.kind == Parameter::Kind::kInt) {
    both.kind = Parameter::Kind::kInt;
    both.set_whole_bounds(std::min(known.low_value().as_whole(), other.low_value().as_whole()),
                          std::max(known.high_value().as_whole(), other.high_value().as_whole()));
  } else {
    both.low = std::min(known.low_value().as_number(), other.low_value().as_number());
    both.high = std::max(known.high_value().as_number(), other.high_value().as_number());
  }
  return both;
}

std::vector<Parameter> united_ranges(const RunList& runs) {
  struct Seen {
    std::size_t index;
    const Value* latest_range;
  };
  std::vector<Parameter> parameters;
  std::map<std::string_view, Seen> seen;
  for (const Trial& run : runs) {
    for (const auto& [name, range] : run.ranges.members()) {
      const auto known = seen.find(name);
      if (known != seen.end() && identical(*known->second.latest_range, range)) continue;
      auto parameter = parameter_with_range(name, range);
      if (parameter && known != seen.end()) {
        Parameter& whole = parameters[known->second.index];
        whole = united(whole, *parameter);
        known->second.latest_range = &range;
      } else if (parameter && parameters.size() < kMostLearntParameters) {
        seen.emplace(name, Seen{parameters.size(), &range});
        parameters.push_back(std::move(*parameter));
      }
    }
  }
  return parameters;
}

// The coordinates of the values that the run took, and NaN for the other parameters.
Point point_taken(std::span<const Parameter> parameters, const Trial& run) {
  Point point;
  point.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    const Value* value = run.params.find(parameter.name);
    point.push_back(value != nullptr ? parameter.from_value(*value).value_or(NAN) : NAN);
  }
  return point;
}

bool has_bounds_of(const Value& range, const Parameter& parameter) {
  return range["low"] == parameter.low_value() && range["high"] == parameter.high_value();
}

std::optional<double> searched_coordinate(const Parameter& parameter, const Trial& trial) {
  const Value& entry = trial.offer[parameter.name];
  const Value& range = trial.ranges[parameter.name];
  const auto position = entry["position"].maybe_number();
  if (parameter.is_numeric() && position) {
    const auto same = has_bounds_of(entry, parameter) ? parameter.from_value(entry["value"]) : std::nullopt;
    return same.value_or(parameter.from_unit(*position));
  }
  const auto offered = entry.is_null() ? std::nullopt : parameter.from_value(entry["value"]);
  if (range.is_null() || (offered && !parameter.is_numeric())) return offered;
  const Value& taken = trial.params[parameter.name];
  if (!parameter.is_numeric() || has_bounds_of(range, parameter)) return parameter.from_value(taken);
  const auto own = parameter_with_range(parameter.name, range);
  const auto coordinate = own ? own->from_value(taken) : std::nullopt;
  return own && coordinate ? std::optional(parameter.from_unit(own->to_unit(*coordinate))) : std::nullopt;
}

}  // namespace

bool shows_space(const Trial& run, const Configuration& configuration) {
  return !run.ranges.is_null() && run.attempts.back().started >= configuration.space_since;
}

Space learn_space(const RunList& runs) {
  std::vector<Parameter> parameters = united_ranges(runs);
  std::vector<AskedPoint> points;
  points.reserve(runs.size());
  for (const Trial& run : runs) points.push_back({point_taken(parameters, run), run.is_concluded()});
  add_conditions(parameters, points);
  return Space(std::move(parameters));
}

bool covers(const Space& space, const Trial& run) {
  const Point point = point_taken(space.parameters(), run);
  return std::ranges::all_of(run.ranges.members(), [&](const Member& range) {
    const auto index = space.index_of(range.key);
    if (!index) return space.size() >= kMostLearntParameters;
    if (!std::isnan(point[*index]) && !space.is_active(*index, point)) return false;
    const Parameter& whole = space[*index];
    const auto own = parameter_with_range(range.key, range.value);
    return !own || range_of(united(whole, *own)) == range_of(whole);
  });
}

bool leaves_out_active(const Space& space, const Trial& run) {
  const Point point = point_taken(space.parameters(), run);
  return run.is_concluded() && std::ranges::any_of(space.parents_first(), [&](std::size_t index) {
           return std::isnan(point[index]) && space.is_active(index, point);
         });
}

Params searched_params(const Trial& trial, const Configuration& configuration) {
  const Trial& first = runs_of(trial).front();
  // The ranges of a function that has changed since say nothing of where its values lie today.
  const bool is_outdated = !first.ranges.is_null() && !shows_space(first, configuration) && !trial.is_live();
  if (first.offer.is_null() || is_outdated) return first.params;
  if (first.offer.members().empty() && first.ranges.is_null()) return Value::map();
  const Space& space = configuration.spec.space;
  Random random(static_cast<std::uint64_t>(configuration.seed), static_cast<std::uint64_t>(trial.id));
  return space.decode(space.build([&](std::size_t index) {
    const auto coordinate = searched_coordinate(space[index], first);
    return coordinate ? *coordinate : space[index].from_unit(random.uniform());
  }));
}

}  // namespace trimtab
