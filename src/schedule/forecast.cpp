// The model is: loss = level + amplitude * shape(x) + drift + noise. The drift is a random walk in log x, which stands
// for all that no family describes. Level, amplitude and the size of the errors are integrated out in closed form,
// the bounded shape parameters and the drift's share of the errors by quadrature. The posterior is therefore a mixture
// of Student's t distributions, and there is no optimiser that could diverge.
#include "schedule/forecast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/random.h"
#include "schedule/curve_families.h"
#include "search/models/transformed.h"

namespace trimtab::schedule {
namespace {

constexpr std::size_t kFewestPoints = 4;
constexpr std::size_t kMostPoints = 32;
constexpr std::array<int, 3> kSettingsByParameters = {1, 16, 32};
constexpr std::array<double, 3> kDriftShares = {0.1, 0.6, 0.97};
constexpr double kLeastError = 0.005;     // of the curve's range
constexpr double kOutlierDistance = 3.5;  // in median residuals
constexpr int kReweightings = 2;
constexpr int kDraws = 1000;

// A curve's past cannot vouch for its future, which may hold a drop in the learning rate or overfitting. So the change
// still to come is uncertain by a factor, and a heavy-tailed error is added that grows with the distance.
constexpr double kChangeError = 0.55;  // the standard deviation of that factor's logarithm
constexpr double kSurprise = 0.05;     // of the curve's range, for each unit of log x
constexpr double kSurpriseFreedom = 2;

// A curve's reports, scaled so that x starts at 1 and y spans 1.
struct Points {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> noise;  // each point's variance, relative to that of an ordinary point
  double end = 1;
  double origin = 0;  // loss = origin + scale * y
  double scale = 1;
};

std::optional<Points> points_of(std::span<const Curve::Report> reports, std::int64_t end, Objective::Take take) {
  if (reports.empty() || !std::isfinite(reports.back().loss)) return std::nullopt;
  const auto first = static_cast<double>(reports.front().step);
  const auto x_of = [first](std::int64_t step) {
    return first > 0 ? static_cast<double>(step) / first : static_cast<double>(step) - first + 1;
  };
  Points points{.end = x_of(end)};
  const std::size_t count = std::min(reports.size(), kMostPoints);
  for (std::size_t index = 1; index <= count; ++index) {
    const Curve::Report& report = reports[(index * reports.size() / count) - 1];
    const double loss = report.taken(take);
    if (!std::isfinite(loss)) continue;
    points.x.push_back(x_of(report.step));
    points.y.push_back(loss);
  }
  if (points.y.size() < kFewestPoints) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(points.y);
  points.origin = points.y.back();
  points.scale = high - low;
  if (!std::isfinite(points.scale)) return std::nullopt;
  for (double& y : points.y) y = points.scale > 0 ? (y - points.origin) / points.scale : 0;
  points.noise.assign(points.y.size(), 1);
  return points;
}

// One curve of a family, scaled to rise from 0 to 1 over the points.
struct Shape {
  std::vector<double> values;
  double at_end = 0;
  double log_prior = 0;
};

std::vector<Shape> shapes_for(const Points& points) {
  const double straight_on = (points.end - points.x.front()) / (points.x.back() - points.x.front());
  std::vector<Shape> shapes;
  for (const CurveFamily& family : curve_families()) {
    const int settings = kSettingsByParameters.at(static_cast<std::size_t>(family.parameters));
    for (int index = 0; index < settings; ++index) {
      // A Fibonacci lattice covers the square evenly.
      const CurveFamily::Setting setting{.first = (index + 0.5) / settings,
                                         .second = std::fmod((index + 0.5) * std::numbers::phi, 1),
                                         .end = points.end};
      const double start = family.shape(points.x.front(), setting);
      const double rise = family.shape(points.x.back(), setting) - start;
      if (rise < 1e-12) continue;
      Shape shape{.at_end = (family.shape(points.end, setting) - start) / rise, .log_prior = -std::log(settings)};
      // A shape that has barely begun would turn noise into any forecast at all.
      if (shape.at_end > 3 * straight_on) continue;
      shape.values = transformed(points.x, [&](double x) { return (family.shape(x, setting) - start) / rise; });
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

// The Kalman filter of drift and noise. It makes the errors of a series independent, so that least squares apply.
class Whitener {
 public:
  struct Series {
    std::array<double, kMostPoints> white{};
    double last_state = 0;
  };

  Whitener(const Points& points, double drift_share) {
    const double rate =
        drift_share * static_cast<double>(points.x.size() - 1) / std::log(points.x.back() / points.x.front());
    double variance = 0;
    for (std::size_t index = 0; index < points.x.size(); ++index) {
      if (index > 0) variance += rate * std::log(points.x[index] / points.x[index - 1]);
      // A point's noise above 1 is an outlier's excess, and does not shrink with the drift's share.
      const double surprise = variance + points.noise[index] - drift_share;
      gains_.push_back(variance / surprise);
      weights_.push_back(1 / std::sqrt(surprise));
      log_determinant_ += std::log(surprise);
      variance *= 1 - gains_.back();
    }
    variance_at_end_ = variance + (rate * std::log(points.end / points.x.back())) + 1 - drift_share;
  }

  [[nodiscard]] Series apply(std::span<const double> values) const {
    Series series;
    for (std::size_t index = 0; index < values.size(); ++index) {
      const double innovation = values[index] - series.last_state;
      series.white.at(index) = innovation * weights_[index];
      series.last_state += gains_[index] * innovation;
    }
    return series;
  }

  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] double variance_at_end() const { return variance_at_end_; }

 private:
  std::vector<double> gains_;
  std::vector<double> weights_;
  double log_determinant_ = 0;
  double variance_at_end_ = 0;
};

double dot(const Whitener::Series& left, const Whitener::Series& right) {
  return std::inner_product(left.white.begin(), left.white.end(), right.white.begin(), 0.0);
}

// One shape fitted to the points, which is one component of the posterior.
struct Fit {
  const Shape* shape = nullptr;
  double level = 0;
  double amplitude = 0;
  double log_evidence = 0;
  double centre = 0;  // the mean of y at the end
  double spread = 0;
};

// Level and amplitude take two degrees of freedom, and the prior on the errors adds one.
double degrees_of_freedom(const Points& points) { return static_cast<double>(points.x.size()) - 1; }

void add_fits(const Points& points, const std::vector<Shape>& shapes, double drift_share, std::vector<Fit>& fits) {
  const Whitener whitener(points, drift_share);
  const Whitener::Series one = whitener.apply(std::vector<double>(points.x.size(), 1));
  const Whitener::Series y = whitener.apply(points.y);
  const double one_one = dot(one, one);
  const double one_y = dot(one, y);
  const double y_y = dot(y, y) - (one_y * one_y / one_one);
  const double freedom = degrees_of_freedom(points);
  for (const Shape& shape : shapes) {
    const Whitener::Series s = whitener.apply(shape.values);
    const double s_mean = dot(one, s) / one_one;
    const double s_s = dot(s, s) - (s_mean * s_mean * one_one);
    if (s_s < 1e-12) continue;
    const double amplitude = (dot(s, y) - (s_mean * one_y)) / s_s;
    const double level = (one_y / one_one) - (amplitude * s_mean);
    const double squares = std::max(y_y - (amplitude * amplitude * s_s), 0.0) + (kLeastError * kLeastError);
    // The parts of level and shape at the end that the filter's state does not already hold.
    const double open_level = 1 - one.last_state;
    const double open_shape = shape.at_end - s.last_state;
    const double leverage =
        (open_level * open_level / one_one) + (std::pow(open_shape - (open_level * s_mean), 2) / s_s);
    fits.push_back(
        {.shape = &shape,
         .level = level,
         .amplitude = amplitude,
         .log_evidence = shape.log_prior -
                         ((whitener.log_determinant() + std::log(one_one * s_s) + (freedom * std::log(squares))) / 2),
         .centre = y.last_state + (level * open_level) + (amplitude * open_shape),
         .spread = std::sqrt(squares / freedom * (whitener.variance_at_end() + leverage))});
  }
}

// Widens the noise of the points that lie far from the best plain fit. The last two are left alone where they are
// better than the fit: they may be a slow starter taking off.
void discount_outliers(Points& points, const std::vector<Shape>& shapes) {
  std::vector<Fit> fits;
  add_fits(points, shapes, 0, fits);
  if (fits.empty()) return;
  const Fit best = std::ranges::max(fits, {}, &Fit::log_evidence);
  const auto residual = [&](std::size_t index) {
    return points.y[index] - best.level - (best.amplitude * best.shape->values[index]);
  };
  std::vector<double> distances;
  distances.reserve(points.y.size());
  for (std::size_t index = 0; index < points.y.size(); ++index) distances.push_back(std::abs(residual(index)));
  std::ranges::sort(distances);
  const double limit = kOutlierDistance * std::max(distances[distances.size() / 2], kLeastError);
  for (std::size_t index = 0; index < points.y.size(); ++index) {
    const bool taking_off = index + 2 >= points.y.size() && residual(index) < 0;
    points.noise[index] = taking_off ? 1 : std::max(std::pow(residual(index) / limit, 4), 1.0);
  }
}

// Draws from Student's t distribution by Bailey's polar method.
double student_t(double freedom, Random& random) {
  const double radius = std::sqrt(freedom * (std::pow(1 - random.uniform(), -2 / freedom) - 1));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

std::vector<double> draw(const std::vector<Fit>& fits, const Points& points) {
  const double freedom = degrees_of_freedom(points);
  const double surprise = kSurprise * std::log(points.end / points.x.back());
  const double most = std::ranges::max(fits, {}, &Fit::log_evidence).log_evidence;
  double total = 0;
  const auto cumulative = transformed(fits, [&](const Fit& fit) { return total += std::exp(fit.log_evidence - most); });
  Random random(0);
  std::vector<double> draws;
  draws.reserve(kDraws);
  std::size_t chosen = 0;
  for (int index = 0; index < kDraws; ++index) {
    while (cumulative[chosen] < total * (index + 0.5) / kDraws) ++chosen;
    const Fit& fit = fits[chosen];
    draws.push_back((fit.centre * std::exp(kChangeError * random.normal())) +
                    (fit.spread * student_t(freedom, random)) + (surprise * student_t(kSurpriseFreedom, random)));
  }
  return draws;
}

}  // namespace

std::optional<Forecast> Forecast::fit(std::span<const Curve::Report> reports, std::int64_t end, Objective::Take take) {
  std::optional<Points> points = points_of(reports, end, take);
  if (!points || end <= reports.back().step) return std::nullopt;
  const std::vector<Shape> shapes = shapes_for(*points);
  for (int pass = 0; pass < kReweightings; ++pass) discount_outliers(*points, shapes);
  std::vector<Fit> fits;
  for (const double drift_share : kDriftShares) add_fits(*points, shapes, drift_share, fits);
  if (fits.empty()) return std::nullopt;

  Forecast forecast;
  forecast.draws_ = draw(fits, *points);
  for (double& loss : forecast.draws_) {
    loss = points->origin + (points->scale * (take == Objective::Take::kBest ? std::min(loss, 0.0) : loss));
    if (!std::isfinite(loss)) return std::nullopt;
  }
  std::ranges::sort(forecast.draws_);
  return forecast;
}

double Forecast::quantile(double share) const {
  return draws_[static_cast<std::size_t>(std::llround(share * static_cast<double>(draws_.size() - 1)))];
}

double Forecast::chance_at_most(double loss) const {
  return static_cast<double>(std::ranges::upper_bound(draws_, loss) - draws_.begin()) /
         static_cast<double>(draws_.size());
}

}  // namespace trimtab::schedule
