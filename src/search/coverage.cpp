#include "search/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/json.h"
#include "core/text.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

using Outcome = TriedPoint::Outcome;

// With fewer completed trials than this, they often share a value by chance, so stopped trials are compared too.
constexpr std::ptrdiff_t kLeastCompleted = 5;
constexpr std::size_t kLeastRowsForConfounding = 8;
constexpr std::size_t kMostRowsForConfounding = 4000;

bool is_usable(const TriedPoint& trial) { return trial.outcome <= Outcome::kStoppedEarly; }

std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kMostNamed = 3;
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNamed));
  return join(names, ", ") + (count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

// The values that one axis had in the trials in which it was active.
class AxisValues {
 public:
  AxisValues(const Cube& cube, std::span<const TriedPoint> trials, std::size_t axis) : cube_(cube), axis_(axis) {
    for (const TriedPoint& trial : trials) {
      if (std::isnan(trial.row[axis])) continue;
      active_.push_back(&trial);
      if (is_usable(trial)) usable_.emplace(trial.row[axis], &trial);
    }
    const auto completed = std::ranges::count(active_, Outcome::kCompleted, &TriedPoint::outcome);
    // A result from an early step is comparable only with others from that step.
    const bool needs_completed = completed >= kLeastCompleted || (completed > 0 && !varies_within_a_step());
    for (const TriedPoint* trial : active_) {
      if (needs_completed ? trial->outcome == Outcome::kCompleted : is_usable(*trial))
        compared_.emplace(trial->row[axis], trial);
    }
  }

  [[nodiscard]] Coverage coverage() const {
    Coverage coverage{.is_compared = compared_.size() > 1, .varies = usable_.size() > 1};
    if (usable_.size() == 1) coverage.constant = usable_.begin()->first;
    if (!coverage.is_compared) {
      coverage.note = "not compared: " + why_not_compared();
    } else if (parameter().share_of.empty()) {
      coverage.note = parameter().is_numeric() ? range_left_out() : options_left_out();
    }
    return coverage;
  }

 private:
  [[nodiscard]] const Parameter& parameter() const { return cube_.space()[cube_.parameter_index(axis_)]; }

  [[nodiscard]] Value value_in(const TriedPoint& trial) const {
    return parameter().to_value(cube_.to_point(trial.row)[cube_.parameter_index(axis_)]);
  }

  static std::string shown(const Value& value) {
    return value.type() == Value::Type::kFloat ? format_number(value.as_number()) : to_text(value);
  }

  [[nodiscard]] bool varies_within_a_step() const {
    std::map<std::int64_t, double> first_at_step;
    return std::ranges::any_of(active_, [&](const TriedPoint* trial) {
      const std::int64_t step = trial->outcome == Outcome::kCompleted ? -1 : trial->step;
      return is_usable(*trial) && first_at_step.emplace(step, trial->row[axis_]).first->second != trial->row[axis_];
    });
  }

  // How the trials at the left-out positions ended, as in "diverged or failed". Empty if there are no such trials.
  template <typename IsLeftOut>
  [[nodiscard]] std::string outcomes_where(IsLeftOut is_left_out) const {
    constexpr std::array kNames = {"ran to their end", "were stopped early", "diverged", "failed"};
    std::set<Outcome> outcomes;
    for (const TriedPoint* trial : active_) {
      if (is_left_out(trial->row[axis_])) outcomes.insert(trial->outcome);
    }
    const auto name_of = [&](Outcome outcome) { return std::string(kNames.at(static_cast<std::size_t>(outcome))); };
    return join(transformed(outcomes, name_of), " or ");
  }

  [[nodiscard]] std::string outcomes_of_the_others() const {
    return outcomes_where([this](double position) { return !compared_.contains(position); });
  }

  [[nodiscard]] std::string why_not_compared() const {
    const std::string outcomes = outcomes_of_the_others();
    if (compared_.empty())
      return outcomes.empty() ? "no trial with a result has it" : "the trials that have it " + outcomes;
    const std::string value = shown(value_in(*compared_.begin()->second));
    return outcomes.empty() ? fmt::format("it is {} in every result", value)
                            : fmt::format("the trials with another value than {} {}", value, outcomes);
  }

  [[nodiscard]] std::string options_left_out() const {
    std::map<double, const TriedPoint*> lost;
    for (const TriedPoint* trial : active_) {
      if (!compared_.contains(trial->row[axis_])) lost.emplace(trial->row[axis_], trial);
    }
    std::set<std::string> seen;
    for (const auto& [position, trial] : compared_) seen.insert(to_json(value_in(*trial)));
    std::vector<std::string> lost_names;
    for (const auto& [position, trial] : lost) {
      const Value value = value_in(*trial);
      if (seen.insert(to_json(value)).second) lost_names.push_back(shown(value));
    }
    std::vector<std::string> untried_names;
    for (const Value& value : parameter().values) {
      if (seen.insert(to_json(value)).second) untried_names.push_back(shown(value));
    }
    std::vector<std::string> parts;
    if (!lost_names.empty())
      parts.push_back(fmt::format("the trials with {} {}", first_few(lost_names), outcomes_of_the_others()));
    if (!untried_names.empty()) parts.push_back("no result has " + first_few(untried_names));
    return parts.empty() ? "" : "compared in part: " + join(parts, "; ");
  }

  // A searcher completes trials only near the optimum, so stopped trials also count for the range.
  [[nodiscard]] std::string range_left_out() const {
    constexpr double kLargePart = 0.25;
    const auto& [low, lowest] = *usable_.begin();
    const auto& [high, highest] = *usable_.rbegin();
    const std::string outcomes = outcomes_where([from = low, to = high](double position) {
      return (position < from && from > kLargePart) || (position > to && to < 1 - kLargePart);
    });
    if (outcomes.empty() && high - low + cube_.cell(axis_) > kLargePart) return "";
    return fmt::format("compared only from {} to {}{}", shown(value_in(*lowest)), shown(value_in(*highest)),
                       outcomes.empty() ? "" : ": the trials beyond " + outcomes);
  }

  const Cube& cube_;
  std::size_t axis_;
  std::vector<const TriedPoint*> active_;
  // One trial for each position: among all usable results, and among those that are comparable with each other.
  std::map<double, const TriedPoint*> usable_;
  std::map<double, const TriedPoint*> compared_;
};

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

// For each axis, the axes that are confounded with it: it changed only together with them in these rows, so its effect
// could be theirs. A pattern that chance explains, as in a few random rows, does not count.
std::vector<std::vector<std::size_t>> confounders(const Cube& cube, std::span<const Row> rows) {
  // Axes that are active in the same rows share the work on their columns.
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> axes_by_rows;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    std::vector<std::size_t> active;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!std::isnan(rows[index][axis])) active.push_back(index);
    }
    if (active.size() >= kLeastRowsForConfounding) axes_by_rows[active].push_back(axis);
  }
  std::vector<std::vector<std::size_t>> found(cube.size());
  for (const auto& [active, axes] : axes_by_rows) {
    std::vector<AxisColumn> columns;
    columns.reserve(cube.size());
    for (std::size_t axis = 0; axis < cube.size(); ++axis) columns.push_back(column_of(cube, rows, active, axis));
    for (const std::size_t axis : axes) {
      const AxisColumn& own = columns[axis];
      for (std::size_t index = 0; const AxisColumn& other : columns) {
        const bool is_same_parameter =
            index == axis || (cube.shares_with(axis) != nullptr && cube.shares_with(axis) == cube.shares_with(index));
        if (!is_same_parameter && own.distinct > 1 && other.distinct > 1 &&
            (is_correlated(own, other) || is_fixed_by(own, other) || is_separated_by(own, other)))
          found[axis].push_back(index);
        ++index;
      }
    }
  }
  return found;
}

}  // namespace

std::vector<Coverage> coverage_of(const Cube& cube, std::span<const TriedPoint> trials) {
  // Confounding is judged on the earliest trials, in which a searcher explores most.
  std::vector<Row> rows;
  for (const TriedPoint& trial : trials) {
    if (is_usable(trial) && rows.size() < kMostRowsForConfounding) rows.push_back(trial.row);
  }
  const std::vector<std::vector<std::size_t>> tied = confounders(cube, rows);
  std::vector<Coverage> all;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    Coverage& coverage = all.emplace_back(AxisValues(cube, trials, axis).coverage());
    if (!coverage.is_compared || tied[axis].empty()) continue;
    std::vector<std::string> names;
    for (const std::size_t other : tied[axis]) names.push_back(cube.space()[cube.parameter_index(other)].name);
    coverage.is_compared = false;
    coverage.note = "not compared: it changed only together with " + first_few(names);
  }
  // Shares are one parameter, which was compared if any of them was.
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const Space::Shares* shares = cube.shares_with(axis);
    if (shares == nullptr) continue;
    Coverage& whole = all[shares->first];
    if (all[axis].is_compared || (all[axis].varies && !whole.varies)) whole = Coverage(all[axis]);
  }
  return all;
}

}  // namespace trimtab
