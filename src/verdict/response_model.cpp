#include "verdict/response_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/models/matrix.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab::verdict {
namespace {

using Points = std::vector<const PointResults*>;

constexpr std::size_t kLeastPoints = 8;
// These three bound the cost of a fit. Where there are more points, the model has an even spread and the best few.
constexpr std::size_t kMostSpread = 112;
constexpr std::size_t kMostBest = 16;
constexpr std::size_t kMostAxes = 24;

bool is_complete(const PointResults* point) { return point->outcome == PointResults::Outcome::kCompleted; }

// The first kMostSpread of the result were chosen without a look at their losses.
Points model_points(const Evidence& evidence, const Points& usable) {
  if (usable.size() <= kMostSpread) return usable;
  Points points = usable;
  Random random(0);
  for (std::size_t index = 0; index < kMostSpread; ++index)
    std::swap(points[index], points[index + random.below(points.size() - index)]);
  std::stable_sort(points.begin() + kMostSpread, points.end(), [&](const PointResults* one, const PointResults* other) {
    return std::tuple(one != evidence.best(), !one->competes(), one->loss) <
           std::tuple(other != evidence.best(), !other->competes(), other->loss);
  });
  points.resize(std::min(points.size(), kMostSpread + kMostBest));
  return points;
}

// Among many axes, some follow the losses by chance, so only a slope or a bend far beyond chance keeps an axis.
std::vector<std::size_t> model_axes(const Cube& cube, const Points& points) {
  constexpr double kLeastTrend = 4;  // in standard errors
  std::vector<std::size_t> axes(cube.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() <= kMostAxes) return axes;
  const std::vector<double> scores = normal_scores(transformed(points, &PointResults::loss));
  const std::vector<double> trends = transformed(axes, [&](std::size_t axis) {
    std::vector<double> positions = transformed(
        points, [axis](const PointResults* one) { return std::isnan(one->row[axis]) ? 0.5 : one->row[axis]; });
    standardise(positions);
    std::vector<double> squares = transformed(positions, [](double position) { return position * position; });
    standardise(squares);
    return std::hypot(dot(positions, scores), dot(squares, scores)) / std::sqrt(static_cast<double>(points.size()));
  });
  std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return trends[axis]; });
  axes.resize(kMostAxes);
  // The strongest axis stays in any case, since a model needs one.
  axes.erase(std::find_if(axes.begin() + 1, axes.end(), [&](std::size_t axis) { return trends[axis] < kLeastTrend; }),
             axes.end());
  return axes;
}

// Maps losses to the model's targets and back. It is nearly linear for the first unit behind the best loss.
class LossScale {
 public:
  LossScale(const Points& points, double unit) : unit_(unit) {
    lowest_ = std::ranges::min(transformed(points, &PointResults::loss));
    const std::vector<double> all = transformed(points, [this](const PointResults* one) { return compressed(*one); });
    mean_ = mean_of(all);
    sd_ = std::sqrt(Scatter::of(all).squares / static_cast<double>(all.size()));
  }

  [[nodiscard]] double sd() const { return sd_; }
  [[nodiscard]] double target_of(const PointResults& point) const { return (compressed(point) - mean_) / sd_; }
  [[nodiscard]] double loss_of(double target) const { return lowest_ + (unit_ * std::sinh(mean_ + (target * sd_))); }

 private:
  [[nodiscard]] double compressed(const PointResults& point) const {
    constexpr double kWorst = 10;
    return std::asinh(std::min((point.loss - lowest_) / unit_, kWorst));
  }

  double unit_;
  double lowest_ = 0;
  double mean_ = 0;
  double sd_ = 0;
};

// A point, and the loss that the other points predict for it.
struct HeldOut {
  double predicted = 0;
  double loss = 0;
};

// The root mean square. One diverged trial says little of the noise near the best, so far errors are capped.
double capped_rms(const std::vector<double>& errors) {
  constexpr double kFar = 4.5;  // three standard deviations, as a multiple of the median error
  const double usual = median_of(errors);
  double squares = 0;
  for (const double error : errors) squares += std::pow(usual > 0 ? std::min(error, kFar * usual) : error, 2);
  return std::sqrt(squares / static_cast<double>(errors.size()));
}

// The third of the points with the best predictions; empty if there are too few.
std::vector<HeldOut> best_predicted(std::vector<HeldOut> points) {
  constexpr std::size_t kLeast = 6;
  if (points.size() < kLeast) return {};
  std::ranges::stable_sort(points, {}, &HeldOut::predicted);
  points.resize(std::max(kLeast, points.size() / 3));
  return points;
}

std::optional<ModelScatter> scatter_of(const std::vector<HeldOut>& points) {
  if (points.empty()) return std::nullopt;
  const auto error = [](const HeldOut& one) { return std::abs(one.loss - one.predicted); };
  return ModelScatter{capped_rms(transformed(points, error)), std::ssize(points)};
}

// How far each point came, on a log scale from 0 to 1. A completed point has 1.
std::vector<double> step_positions(const Points& points) {
  const auto log_step = [](const PointResults* one) {
    return std::log(static_cast<double>(std::max<std::int64_t>(one->step, 1)));
  };
  const auto [first, last] = std::ranges::minmax(transformed(points, log_step));
  return transformed(points, [&, low = first, span = last - first](const PointResults* one) {
    return is_complete(one) ? 1 : span > 0 ? 0.9 * (log_step(one) - low) / span : 0;
  });
}

Samples samples_for(const Cube& cube, const Points& points, const std::vector<std::size_t>& axes,
                    const LossScale& scale) {
  Samples samples{.categories = transformed(axes, [&cube](std::size_t axis) { return cube.categories()[axis]; })};
  const bool has_step_axis = !std::ranges::all_of(points, is_complete);
  if (has_step_axis) samples.categories.push_back(0);
  const std::vector<double> steps = step_positions(points);
  for (std::size_t index = 0; const PointResults* point : points) {
    Row row = transformed(axes, [point](std::size_t axis) { return point->row[axis]; });
    if (has_step_axis) row.push_back(steps[index++]);
    samples.add(row, scale.target_of(*point));
    samples.runs.push_back(static_cast<double>(std::max<std::size_t>(point->runs.size(), 1)));
  }
  return samples;
}

}  // namespace

ResponseModel::ResponseModel(const Evidence& evidence, Points points, std::vector<std::size_t> axes,
                             const Samples& samples, double target_sd)
    : evidence_(&evidence),
      points_(std::move(points)),
      axes_(std::move(axes)),
      has_step_axis_(samples.axes() > axes_.size()),
      process_(samples, GpKernel::fit(samples)),
      target_sd_(target_sd) {}

std::optional<ResponseModel> ResponseModel::fit(const Evidence& evidence, double unit) {
  Points usable;
  for (const PointResults& point : evidence.points) {
    if (point.outcome != PointResults::Outcome::kFailed && !point.row.empty()) usable.push_back(&point);
  }
  if (evidence.is_population || usable.size() < kLeastPoints || !(unit > 0)) return std::nullopt;
  const Points points = model_points(evidence, usable);
  if (std::ranges::none_of(points, is_complete)) return std::nullopt;
  const LossScale scale(points, unit);
  if (!(scale.sd() > 0)) return std::nullopt;

  const std::vector<std::size_t> axes = model_axes(evidence.cube, usable);
  const Samples samples = samples_for(evidence.cube, points, axes, scale);
  ResponseModel model(evidence, points, axes, samples, scale.sd());

  const std::vector<Prediction> predictions = model.process_.leave_one_out();
  std::vector<HeldOut> all;
  std::vector<HeldOut> competing;
  model.explained_ = 1;
  for (std::size_t index = 0; index < points.size(); ++index) {
    model.explained_ -=
        std::pow(predictions[index].mean - samples.targets[index], 2) / static_cast<double>(points.size());
    if (index >= kMostSpread || points[index] == evidence.defaults()) continue;
    all.push_back({scale.loss_of(predictions[index].mean), points[index]->loss});
    if (points[index]->competes()) competing.push_back(all.back());
  }
  competing = best_predicted(std::move(competing));
  model.expected_leaders_ = transformed(competing, &HeldOut::loss);
  model.scatter_ = competing.empty() ? scatter_of(best_predicted(all)) : scatter_of(competing);
  return model;
}

bool ResponseModel::has_axis(std::size_t axis) const { return std::ranges::count(axes_, axis) > 0; }

Row ResponseModel::projected(const Row& row) const {
  Row own = transformed(axes_, [&row](std::size_t axis) { return row[axis]; });
  if (has_step_axis_) own.push_back(1);
  return own;
}

Prediction ResponseModel::change(const Row& from, const Row& to) const {
  const Prediction difference = process_.difference(projected(to), projected(from));
  return {.mean = difference.mean * target_sd_, .sd = difference.sd * target_sd_};
}

std::vector<Prediction> ResponseModel::levels(const std::vector<Row>& rows) const {
  std::vector<double> positions;
  for (const Row& row : rows) std::ranges::copy(projected(row), std::back_inserter(positions));
  return transformed(process_.predict(positions), [this](const Prediction& level) {
    return Prediction{.mean = level.mean * target_sd_, .sd = level.sd * target_sd_};
  });
}

Row ResponseModel::moved(Row row, std::size_t axis, double position) const {
  const Cube& cube = evidence_->cube;
  row[axis] = cube.snap(axis, position);
  for (std::size_t other = 0; other < row.size(); ++other) {
    if (std::isnan(row[other])) row[other] = cube.position(other, 0.5);
  }
  const Point point = cube.to_point(row);
  for (std::size_t other = 0; other < row.size(); ++other) {
    if (std::isnan(point[cube.parameter_index(other)])) row[other] = NAN;
  }
  return row;
}

}  // namespace trimtab::verdict
