// Whether more trials are likely to help.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "search/grid_walk.h"
#include "search/models/transformed.h"
#include "verdict/digits.h"
#include "verdict/findings.h"

namespace trimtab::verdict {
namespace {

// Gains are multiples of the evidence's scale.
constexpr double kSmallGain = 0.015;
constexpr double kLargeGain = 0.05;

// Inactive axes are filled in, since NaN cannot be ordered.
Row comparable(const Row& row) {
  return transformed(row, [](double position) { return std::isnan(position) ? -1 : position; });
}

bool is_exhausted(const Evidence& evidence) {
  const Space& space = evidence.spec->space;
  if (!std::ranges::all_of(space.parameters(), [](const Parameter& one) { return one.count().has_value(); }))
    return false;
  std::set<Row> tried;
  for (const PointResults& point : evidence.points) tried.insert(comparable(point.row));
  for (GridWalk walk(space, 1); !walk.done(); walk.advance()) {
    if (!tried.contains(comparable(evidence.cube.to_row(walk.point())))) return false;
  }
  return true;
}

// Whether the few results nearest to the row all meet the constraints. The model knows only the objective.
bool is_among_feasible_points(const Row& row, const Evidence& evidence) {
  constexpr std::size_t kNearest = 3;
  std::vector<std::pair<double, bool>> by_distance;
  for (const PointResults& point : evidence.points) {
    if (point.row.empty() || point.outcome != PointResults::Outcome::kCompleted) continue;
    double distance = 0;
    for (std::size_t axis = 0; axis < row.size(); ++axis)
      distance += std::fmin(std::pow(row[axis] - point.row[axis], 2), 1);
    by_distance.emplace_back(distance, point.feasible);
  }
  std::ranges::sort(by_distance);
  by_distance.resize(std::min(by_distance.size(), kNearest));
  return std::ranges::all_of(by_distance, &std::pair<double, bool>::second);
}

// The largest expected improvement among points near the leaders and all over the space.
double expected_gain(const Evidence& evidence, const ResponseModel& model, const std::vector<Row>& leaders) {
  constexpr std::size_t kCandidates = 256;
  constexpr double kStep = 0.2;
  const double best = std::ranges::min(transformed(model.levels(leaders), &Prediction::mean));
  const Cube& cube = evidence.cube;
  Random random(0);
  std::vector<Row> candidates;
  for (std::size_t index = 0; index < kCandidates; ++index) {
    Row row = index % 4 == 3 ? cube.sample(random) : leaders[index % 4 % leaders.size()];
    for (std::size_t steps = 0; steps <= index % 3; ++steps) {
      const std::size_t axis = Cube::active_axis(row, random);
      row[axis] = cube.step_from(axis, row[axis], kStep, random);
    }
    cube.make_valid(row, random);
    if (evidence.spec->constraints.empty() || is_among_feasible_points(row, evidence))
      candidates.push_back(std::move(row));
  }
  if (candidates.empty()) candidates = leaders;
  return std::ranges::max(transformed(model.levels(candidates), [best](const Prediction& level) {
    const double z = (best - level.mean) / level.sd;
    return level.sd * ((z * normal_cdf(z)) + (std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi)));
  }));
}

// By how much the best loss fell during the last `count` trials; infinity if it had none before them.
double gain_in_last(const Evidence& evidence, std::int64_t count) {
  double before = INFINITY;
  for (const PointResults& point : evidence.points) {
    if (point.competes() && point.id < evidence.trials - count) before = std::min(before, point.loss);
  }
  return std::max(0.0, before - evidence.best()->loss);
}

// A model knows no limit such as an accuracy of 1, but several points that share the best value suggest one.
bool is_at_a_ceiling(const Evidence& evidence) {
  return std::ranges::count(evidence.points, evidence.best()->loss, &PointResults::loss) >= 3;
}

Value plateau_finding(std::string text, bool reached, std::optional<double> expected) {
  return Value::map(
      {{"kind", "plateau"}, {"text", std::move(text)}, {"reached", reached}, {"expected_gain", expected}});
}

}  // namespace

void find_plateau(const Analysis& analysis, Findings& findings) {
  constexpr std::size_t kLeastPoints = 15;
  constexpr std::size_t kPointsPerAxis = 5;
  constexpr std::size_t kMostLeaders = 32;
  const auto& [evidence, noise, model] = analysis;
  if (evidence.is_population || evidence.cube.size() == 0 || !evidence.best()->competes()) return;
  if (is_exhausted(evidence))
    return findings.push_back(plateau_finding("Every point of the space has been tried.", true, 0.0));
  std::vector<Row> leaders = transformed(evidence.leaders(), &PointResults::row);
  std::erase_if(leaders,
                [](const Row& row) { return std::ranges::all_of(row, [](double at) { return std::isnan(at); }); });
  leaders.resize(std::min(leaders.size(), kMostLeaders));
  if (!model || leaders.empty() || evidence.points.size() < kLeastPoints) return;

  const std::string& metric = evidence.objective().metric;
  const double expected = expected_gain(evidence, *model, leaders);
  const std::string figure = format_estimate(expected * evidence.scale);
  const std::int64_t recent = evidence.trials / 4;
  const double recent_gain = gain_in_last(evidence, recent);
  const double scatter = model->scatter() ? model->scatter()->sd : 0;
  // Single runs cannot show a gain that is well below their noise.
  const double small = std::clamp(scatter / evidence.scale / 2, kSmallGain, 1.5 * kSmallGain);
  const bool is_explored = static_cast<std::size_t>(evidence.trials) >= kPointsPerAxis * evidence.cube.size();
  if (is_explored && expected < small && recent_gain <= std::max(2 * kSmallGain * evidence.scale, 2 * scatter)) {
    const std::string gained = recent_gain > 0 ? format_estimate(recent_gain) : "nothing";
    findings.push_back(
        plateau_finding(fmt::format("More trials in this space are unlikely to improve {} much: the last {} gained {}.",
                                    metric, recent, gained),
                        true, expected * evidence.scale));
  } else if (expected > kLargeGain && model->explained() > 0.5 && !is_at_a_ceiling(evidence)) {
    findings.push_back(
        plateau_finding(fmt::format("More trials may help: a model sees room for about {} in {}.", figure, metric),
                        false, expected * evidence.scale));
  }
}

}  // namespace trimtab::verdict
