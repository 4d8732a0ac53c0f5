#include "verdict/measured_noise.h"

#include <algorithm>
#include <cmath>

#include "search/models/transformed.h"

namespace trimtab::verdict {
namespace {

// Points are pooled, from the best on, until the estimate has this many degrees of degrees.
constexpr std::int64_t kEnoughDegrees = 30;

// The winner, and then the others of the better half that have several runs.
std::vector<const PointResults*> repeated_leaders(const Evidence& evidence) {
  std::vector<const PointResults*> points = evidence.leaders();
  points.resize(std::min(points.size(), (points.size() / 2) + 1));
  std::erase(points, evidence.best());
  points.insert(points.begin(), evidence.best());
  std::erase_if(points, [](const PointResults* point) { return point->runs.size() < 2; });
  return points;
}

MeasuredNoise within_points(const std::vector<const PointResults*>& points) {
  MeasuredNoise noise;
  double squares = 0;
  for (const PointResults* point : points) {
    if (noise.degrees >= kEnoughDegrees) break;
    squares += Scatter::of(transformed(point->runs, &RunLoss::loss)).squares;
    noise.degrees += std::ssize(point->runs) - 1;
    noise.runs += std::ssize(point->runs);
  }
  noise.sd = std::sqrt(squares / static_cast<double>(noise.degrees));
  return noise;
}

// The residual of a two-way analysis of variance, over the points that have all the runs of the first.
std::optional<MeasuredNoise> beyond_folds(const std::vector<const PointResults*>& points) {
  const std::size_t folds = points.front()->runs.size();
  MeasuredNoise noise{.degrees = 1 - static_cast<std::int64_t>(folds), .is_paired = true};
  std::vector<std::vector<double>> by_fold(folds);
  for (const PointResults* point : points) {
    const std::vector<double> differences = paired_differences(*points.front(), *point);
    if (differences.size() < folds || noise.degrees >= kEnoughDegrees) continue;
    double mean = 0;
    for (const double difference : differences) mean += difference / static_cast<double>(folds);
    for (std::size_t fold = 0; fold < folds; ++fold) by_fold[fold].push_back(differences[fold] - mean);
    noise.degrees += static_cast<std::int64_t>(folds) - 1;
    noise.runs += static_cast<std::int64_t>(folds);
  }
  if (noise.degrees <= 0) return std::nullopt;
  double squares = 0;
  for (const std::vector<double>& residuals : by_fold) squares += Scatter::of(residuals).squares;
  noise.sd = std::sqrt(squares / static_cast<double>(noise.degrees));
  return noise;
}

}  // namespace

std::optional<MeasuredNoise> measure_noise(const Evidence& evidence) {
  constexpr double kRoundingError = 1e-13;
  if (evidence.best() == nullptr || evidence.is_population) return std::nullopt;
  const std::vector<const PointResults*> points = repeated_leaders(evidence);
  if (points.empty()) return std::nullopt;
  std::optional<MeasuredNoise> noise = evidence.is_paired ? beyond_folds(points) : std::nullopt;
  if (!noise) noise = within_points(points);
  if (noise->sd <= kRoundingError * std::abs(evidence.best()->loss)) noise->sd = 0;
  return noise;
}

std::vector<double> paired_differences(const PointResults& point, const PointResults& other) {
  std::vector<double> differences;
  for (const RunLoss& run : point.runs) {
    const auto partner = std::ranges::find(other.runs, run.repeat_value, &RunLoss::repeat_value);
    if (partner != other.runs.end()) differences.push_back(run.loss - partner->loss);
  }
  return differences;
}

}  // namespace trimtab::verdict
