#include "engine/learnt_conditions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/expression.h"
#include "core/json.h"

namespace trimtab {
namespace {

// A condition lists the values of a choice, or of a range with at most so many. On any other range it is a threshold.
constexpr std::uint64_t kMostListedValues = 32;
constexpr std::size_t kMostListConditions = 3;

using PointList = std::vector<const Point*>;

// A condition that lists values of one parent, with the points without the child at which it holds all the same.
struct ListCondition {
  std::size_t parent = 0;
  std::set<double> coordinates;
  PointList unexplained;
};

std::set<double> coordinates_at(const PointList& points, std::size_t index) {
  std::set<double> coordinates;
  for (const Point* point : points) {
    if (!std::isnan((*point)[index])) coordinates.insert((*point)[index]);
  }
  return coordinates;
}

double distance_to_nearest(const std::set<double>& coordinates, double from) {
  double nearest = INFINITY;
  for (const double coordinate : coordinates) nearest = std::min(nearest, std::abs(coordinate - from));
  return nearest;
}

bool has_listed_values(const Parameter& parameter) {
  return !parameter.is_numeric() || parameter.count().value_or(UINT64_MAX) <= kMostListedValues;
}

// A number that no trial has had goes with the nearest that one has, as the count of a loop would.
ListCondition list_condition(const Parameter& parent, std::size_t index, const PointList& with,
                             const PointList& without) {
  const std::set<double> present = coordinates_at(with, index);
  const std::set<double> absent = coordinates_at(without, index);
  ListCondition condition{.parent = index, .coordinates = present};
  for (std::uint64_t nth = 0; parent.is_numeric() && nth < parent.count().value_or(0); ++nth) {
    const double coordinate = parent.nth(nth);
    if (distance_to_nearest(present, coordinate) <= distance_to_nearest(absent, coordinate))
      condition.coordinates.insert(coordinate);
  }
  std::ranges::copy_if(without, std::back_inserter(condition.unexplained), [&](const Point* point) {
    return !std::isnan((*point)[index]) && condition.coordinates.contains((*point)[index]);
  });
  return condition;
}

// Of equally good conditions, the one on the parent with the fewest values is the least likely to fit by chance.
std::optional<ListCondition> best_list_condition(std::span<const Parameter> parameters,
                                                 std::span<const std::size_t> candidates, const PointList& with,
                                                 const PointList& without) {
  const auto cost = [parameters](const ListCondition& condition) {
    return std::pair(condition.unexplained.size(), parameters[condition.parent].count());
  };
  std::optional<ListCondition> best;
  for (const std::size_t index : candidates) {
    if (!has_listed_values(parameters[index])) continue;
    ListCondition condition = list_condition(parameters[index], index, with, without);
    if (condition.unexplained.size() < without.size() && (!best || cost(condition) <= cost(*best)))
      best = std::move(condition);
  }
  return best;
}

bool can_be_named_in_expression(std::span<const Parameter> parameters, std::size_t index, const std::string& text) try {
  return parse_expression(text, parameters).parameters == std::vector{index};
} catch (const ExpressionError&) {
  return false;
}

// An expression that parts the two sets of points at one value of a parent. Empty if there is none.
std::string threshold_condition(std::span<const Parameter> parameters, std::span<const std::size_t> candidates,
                                const PointList& with, const PointList& without) {
  for (const std::size_t index : candidates) {
    const Parameter& parent = parameters[index];
    const std::set<double> present = coordinates_at(with, index);
    const std::set<double> absent = coordinates_at(without, index);
    if (has_listed_values(parent) || absent.empty()) continue;
    const bool is_above = *absent.rbegin() < *present.begin();
    if (!is_above && *absent.begin() <= *present.rbegin()) continue;
    std::string text = fmt::format("{} {} {}", parent.name, is_above ? ">" : "<",
                                   to_json(parent.to_value(is_above ? *absent.rbegin() : *absent.begin())));
    if (can_be_named_in_expression(parameters, index, text)) return text;
  }
  return "";
}

void add_condition(std::span<Parameter> parameters, std::size_t child, const PointList& with,
                   const PointList& without) {
  std::vector<std::size_t> candidates;
  for (std::size_t index = 0; index < child; ++index) {
    if (std::ranges::none_of(with, [index](const Point* point) { return std::isnan((*point)[index]); }))
      candidates.push_back(index);
  }
  std::vector<Condition> when;
  PointList unexplained = without;
  for (std::vector<std::size_t> unused = candidates; !unexplained.empty() && when.size() < kMostListConditions;) {
    auto best = best_list_condition(parameters, unused, with, unexplained);
    if (!best) break;
    const Parameter& parent = parameters[best->parent];
    Condition& condition = when.emplace_back(Condition{.parent = parent.name});
    for (const double coordinate : best->coordinates) condition.any_of.push_back(parent.to_value(coordinate));
    unexplained = std::move(best->unexplained);
    std::erase(unused, best->parent);
  }
  Parameter& parameter = parameters[child];
  if (!unexplained.empty()) parameter.when_expression = threshold_condition(parameters, candidates, with, without);
  if (parameter.when_expression.empty()) parameter.when = std::move(when);
}

}  // namespace

void add_conditions(std::vector<Parameter>& parameters, std::span<const AskedPoint> points) {
  for (std::size_t child = 0; child < parameters.size(); ++child) {
    PointList with;
    PointList without;
    for (const AskedPoint& asked : points) {
      if (!std::isnan(asked.point[child])) {
        with.push_back(&asked.point);
      } else if (asked.is_complete) {
        without.push_back(&asked.point);
      }
    }
    if (!with.empty() && !without.empty()) add_condition(parameters, child, with, without);
  }
}

}  // namespace trimtab
