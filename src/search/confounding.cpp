#include "search/confounding.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "search/models/targets.h"

namespace trimtab {
namespace {

constexpr std::size_t kLeastRows = 8;
// An axis with up to this many values divides the rows into groups. One with more is taken as continuous.
constexpr std::size_t kMostGroups = 8;

// One axis's positions in a chosen set of rows.
struct AxisColumn {
  std::vector<double> positions;
  std::vector<double> scores;  // standardised ranks; empty for categories
  std::size_t distinct = 0;    // how many different positions there are; 0 if the axis is inactive in a row
};

AxisColumn column_of(const Cube& cube, std::span<const Row> rows, std::span<const std::size_t> chosen,
                     std::size_t axis) {
  AxisColumn column;
  for (const std::size_t index : chosen) {
    if (std::isnan(rows[index][axis])) return {};
    column.positions.push_back(rows[index][axis]);
  }
  column.distinct = std::set(column.positions.begin(), column.positions.end()).size();
  if (cube.categories()[axis] == 0) {
    column.scores = normal_scores(column.positions);
    standardise(column.scores);
  }
  return column;
}

bool is_correlated(const AxisColumn& own, const AxisColumn& other) {
  constexpr double kLeastCorrelation = 0.99;
  if (own.scores.empty() || other.scores.empty()) return false;
  const auto count = static_cast<double>(own.scores.size());
  double sum = 0;
  double mean_squares = 0;
  for (std::size_t index = 0; index < own.scores.size(); ++index) {
    sum += own.scores[index] * other.scores[index];
    mean_squares += ((own.scores[index] * own.scores[index]) + (other.scores[index] * other.scores[index])) / 2;
    // The shortfall of the correlation only grows, so most pairs are told apart by their first few rows.
    if (mean_squares - std::abs(sum) > (1 - kLeastCorrelation) * count) return false;
  }
  return std::abs(sum) >= kLeastCorrelation * count;
}

// Whether `other` has few values, and each of them always comes with the same value of `own`.
bool is_fixed_by(const AxisColumn& own, const AxisColumn& other) {
  constexpr std::size_t kLeastRowsPerGroup = 3;
  if (other.distinct > kMostGroups || other.distinct * kLeastRowsPerGroup > own.positions.size()) return false;
  std::map<double, double> partners;
  for (std::size_t index = 0; index < own.positions.size(); ++index) {
    if (partners.emplace(other.positions[index], own.positions[index]).first->second != own.positions[index])
      return false;
  }
  return true;
}

// Whether `own` has few values, and each of them has an interval of `other`'s range to itself.
bool is_separated_by(const AxisColumn& own, const AxisColumn& other) {
  constexpr double kMostChance = 1e-4;
  if (own.distinct > kMostGroups || other.scores.empty()) return false;
  struct Interval {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();
    double rows = 0;
  };
  std::map<double, Interval> by_value;
  // Of the random orders of the rows, k! n1! ... nk! / n! put each of the k values in an interval of its own.
  double log_chance = 0;
  for (std::size_t index = 0; index < own.positions.size(); ++index) {
    Interval& interval = by_value[own.positions[index]];
    if (interval.rows == 0) log_chance += std::log(static_cast<double>(by_value.size()));
    interval = {std::min(interval.low, other.positions[index]), std::max(interval.high, other.positions[index]),
                interval.rows + 1};
    log_chance += std::log(interval.rows / static_cast<double>(index + 1));
    // Intervals only grow, so the first overlap is final.
    for (const auto& [value, beside] : by_value) {
      if (&beside != &interval && interval.low <= beside.high && beside.low <= interval.high) return false;
    }
  }
  return log_chance < std::log(kMostChance);
}

}  // namespace

std::vector<std::vector<std::size_t>> confounders(const Cube& cube, std::span<const Row> rows) {
  // Axes that are active in the same rows share the work on their columns.
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> axes_by_rows;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    std::vector<std::size_t> active;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!std::isnan(rows[index][axis])) active.push_back(index);
    }
    if (active.size() >= kLeastRows) axes_by_rows[active].push_back(axis);
  }
  std::vector<std::vector<std::size_t>> found(cube.size());
  for (const auto& [active, axes] : axes_by_rows) {
    std::vector<AxisColumn> columns;
    columns.reserve(cube.size());
    for (std::size_t axis = 0; axis < cube.size(); ++axis) columns.push_back(column_of(cube, rows, active, axis));
    for (const std::size_t axis : axes) {
      const AxisColumn& own = columns[axis];
      for (std::size_t index = 0; const AxisColumn& other : columns) {
        if (index != axis && own.distinct > 1 && other.distinct > 1 &&
            (is_correlated(own, other) || is_fixed_by(own, other) || is_separated_by(own, other)))
          found[axis].push_back(index);
        ++index;
      }
    }
  }
  return found;
}

}  // namespace trimtab
