// The parameters without effect: those that core/no_effect proves to have none, and those whose effect a model bounds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "search/coverage.h"
#include "search/models/transformed.h"
#include "verdict/digits.h"
#include "verdict/findings.h"

namespace trimtab::verdict {
namespace {

// Whether the trials compared all of each axis's values, and not only together with another axis.
std::vector<bool> fully_compared(const Evidence& evidence, const ResponseModel& model) {
  const std::vector<TriedPoint> tried = transformed(model.points(), [](const PointResults* point) {
    const bool is_complete = point->outcome == PointResults::Outcome::kCompleted;
    return TriedPoint{point->row, is_complete ? TriedPoint::Outcome::kCompleted : TriedPoint::Outcome::kStoppedEarly};
  });
  return transformed(coverage_of(evidence.cube, tried),
                     [](const Coverage& coverage) { return coverage.is_compared && coverage.note.empty(); });
}

// The model has not seen the trials that failed. A parameter may have caused them if they gather in a part of its
// range.
bool may_cause_failures(const Evidence& evidence, std::size_t axis) {
  struct Part {
    double failed = 0;
    double all = 0;
  };
  std::map<int, Part> parts;
  Part whole;
  for (const PointResults& point : evidence.points) {
    if (point.row.empty() || std::isnan(point.row[axis])) continue;
    const double position = evidence.cube.categories()[axis] > 0 ? point.row[axis] : point.row[axis] * 3.999;
    for (Part* part : {&parts[static_cast<int>(position)], &whole}) {
      ++part->all;
      if (point.outcome == PointResults::Outcome::kFailed) ++part->failed;
    }
  }
  return std::ranges::any_of(parts, [&whole](const auto& entry) {
    const double expected = entry.second.all * whole.failed / whole.all;
    return entry.second.failed > expected + (1.5 * std::sqrt(expected));
  });
}

std::vector<double> positions_to_try(const Cube& cube, std::size_t axis) {
  if (cube.categories()[axis] == 0) return {0.03, 0.27, 0.5, 0.73, 0.97};
  std::vector<double> categories;
  while (categories.size() < cube.categories()[axis]) categories.push_back(static_cast<double>(categories.size()));
  return categories;
}

// The most that the axis can change the best trial's loss, as a multiple of the scale. Nullopt if that is not small, or
// if the model sees an effect there or at a few other points.
std::optional<double> bound_on_effect(const Evidence& evidence, const ResponseModel& model, std::size_t axis) {
  constexpr double kLargestBound = 0.15;
  constexpr double kNegligible = 0.005;
  constexpr double kLargestElsewhere = 0.08;
  constexpr std::size_t kOtherPoints = 4;
  constexpr std::size_t kMostCategories = 12;
  if (evidence.cube.categories()[axis] > kMostCategories) return std::nullopt;
  const Row& best = evidence.best()->row;
  const std::vector<double> positions = positions_to_try(evidence.cube, axis);
  double bound = 0;
  for (const double position : positions) {
    const auto [mean, sd] = model.change(best, model.moved(best, axis, position));
    bound = std::max(bound, std::abs(mean) + (2 * sd));
    if (bound > kLargestBound || std::abs(mean) > std::max(2.5 * sd, kNegligible)) return std::nullopt;
  }
  for (std::size_t index = 0; index < kOtherPoints; ++index) {
    const Row& row = model.points()[index * model.points().size() / (2 * kOtherPoints)]->row;
    if (std::isnan(row[axis])) continue;
    for (const double position : positions) {
      if (std::abs(model.change(row, model.moved(row, axis, position)).mean) > kLargestElsewhere) return std::nullopt;
    }
  }
  return bound;
}

// Where losses span decades, an effect that is small beside a typical point may still decide among the leaders.
void drop_those_that_part_the_leaders(const Evidence& evidence, std::map<std::size_t, double>& bounds) {
  const std::vector<const PointResults*> leaders = evidence.leaders();
  if (bounds.empty() || leaders.empty()) return;
  const double unit = leaders[leaders.size() / 4]->loss - leaders.front()->loss;
  const auto close_up = unit < evidence.scale / 4 ? ResponseModel::fit(evidence, unit) : std::nullopt;
  if (!close_up) return;
  const Row& best = evidence.best()->row;
  std::erase_if(bounds, [&](const auto& entry) {
    return std::ranges::any_of(positions_to_try(evidence.cube, entry.first), [&](double position) {
      const Prediction change = close_up->change(best, close_up->moved(best, entry.first, position));
      return std::abs(change.mean) > 2.5 * change.sd;
    });
  });
}

void add_proven(const Spec& spec, std::span<const NoEffect> proven, Findings& findings) {
  std::map<std::pair<bool, std::int64_t>, std::vector<NoEffect>> by_evidence;
  for (const NoEffect& one : proven) by_evidence[{one.never_read, one.trials}].push_back(one);
  for (const auto& [key, group] : by_evidence) {
    std::string text = describe_no_effect(group, spec).front() + ".";
    text.front() = static_cast<char>(std::toupper(text.front()));
    findings.push_back(Value::map({{"kind", "no_effect"},
                                   {"text", text},
                                   {"parameters", Value::list_of(transformed(group, &NoEffect::parameter))},
                                   {"basis", key.first ? "never_read" : "ties"},
                                   {"at_most", 0.0}}));
  }
}

}  // namespace

void find_no_effect(const Analysis& analysis, std::span<const NoEffect> proven, Findings& findings) {
  constexpr double kLeastExplained = 0.3;
  constexpr std::size_t kLeastPoints = 15;
  const auto& [evidence, noise, model] = analysis;
  add_proven(*evidence.spec, proven, findings);
  if (!model || model->explained() < kLeastExplained || evidence.leaders().size() < kLeastPoints) return;
  if (evidence.best() == nullptr || evidence.best()->row.empty()) return;
  std::map<std::size_t, double> bounds;
  for (std::size_t axis = 0; axis < evidence.cube.size(); ++axis) {
    if (!model->has_axis(axis) || std::isnan(evidence.best()->row[axis])) continue;
    // No share can change alone.
    if (evidence.cube.shares_with(axis) != nullptr) continue;
    if (std::ranges::count(proven, evidence.parameter(axis).name, &NoEffect::parameter) > 0) continue;
    if (const auto bound = bound_on_effect(evidence, *model, axis); bound && !may_cause_failures(evidence, axis))
      bounds[axis] = *bound * evidence.scale;
  }
  drop_those_that_part_the_leaders(evidence, bounds);
  if (bounds.empty()) return;
  const std::vector<bool> compared = fully_compared(evidence, *model);
  std::vector<std::string> names;
  double largest = 0;
  for (const auto& [axis, bound] : bounds) {
    if (!compared[axis]) continue;
    names.push_back(evidence.parameter(axis).name);
    largest = std::max(largest, bound);
  }
  if (names.empty()) return;
  const std::string text =
      fmt::format("No effect on {} shows for {}. Near the best trial, any would be below about {}.",
                  evidence.objective().metric, join(names, ", "), format_estimate(largest));
  findings.push_back(Value::map({{"kind", "no_effect"},
                                 {"text", text},
                                 {"parameters", Value::list_of(names)},
                                 {"basis", "model"},
                                 {"at_most", largest}}));
}

}  // namespace trimtab::verdict
