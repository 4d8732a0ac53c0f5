#include "search/models/gaussian_process.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "search/models/lbfgs.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

using vector_math::Block;
using vector_math::eliminate;
using vector_math::kBlock;

constexpr double kLeastNoise = 1e-6;
// The prior variance of the constant mean.
constexpr double kBias = 1;
constexpr double kInactivePosition = 0.5;

std::size_t block_start(std::size_t index) { return index / kBlock * kBlock; }

// A normal prior on a warp, or on the logarithm of another hyperparameter.
struct Prior {
  double mean;
  double sd;
};

// The priors, in the order of log_likelihood_gradient().
std::vector<Prior> priors_for(const Samples& samples, const KernelPriors& expected) {
  std::vector<Prior> priors;
  priors.reserve((2 * samples.axes()) + 4);
  const double scale = expected.length_scale * std::sqrt(static_cast<double>(samples.axes()));
  for (const std::size_t categories : samples.categories) {
    priors.push_back({.mean = std::log(categories > 0 ? 2 * scale : scale), .sd = expected.length_scale_sd});
  }
  priors.insert(priors.end(), samples.axes(), {.mean = 0, .sd = expected.warp_sd});
  // Under noise a model that is mostly additive chases each lucky result along whole axes.
  priors.push_back({.mean = std::log(samples.is_noisy ? 1.5 : expected.joint_variance), .sd = 1});
  priors.push_back({.mean = std::log(expected.additive_variance), .sd = 1});
  priors.push_back(samples.is_noisy ? Prior{.mean = std::log(0.2), .sd = 1} : Prior{.mean = std::log(0.01), .sd = 2});
  priors.push_back({.mean = std::log(expected.extra_noise_variance), .sd = 1.5});
  return priors;
}

GpKernel kernel_at(std::span<const double> point, std::size_t axes) {
  const auto positive = [point](std::size_t index) { return std::exp(std::clamp(point[index], -20.0, 10.0)); };
  GpKernel kernel{.joint_variance = positive(2 * axes),
                  .additive_variance = positive((2 * axes) + 1),
                  .noise_variance = positive((2 * axes) + 2),
                  .extra_noise_variance = positive((2 * axes) + 3)};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    kernel.length_scales.push_back(positive(axis));
    kernel.warps.push_back(std::clamp(point[axes + axis], -20.0, 20.0));
  }
  return kernel;
}

}  // namespace

GpKernel GpKernel::fit(const Samples& samples, const KernelPriors& expected) {
  const std::vector<Prior> priors = priors_for(samples, expected);
  const auto negative_log_posterior = [&](const std::vector<double>& point, std::vector<double>& gradient) {
    const GaussianProcess process(samples, kernel_at(point, samples.axes()));
    double value = -process.log_likelihood();
    gradient = process.log_likelihood_gradient();
    for (std::size_t index = 0; index < point.size(); ++index) {
      const double deviation = (point[index] - priors[index].mean) / priors[index].sd;
      value += deviation * deviation / 2;
      gradient[index] = (deviation / priors[index].sd) - gradient[index];
    }
    return value;
  };
  return kernel_at(minimize(negative_log_posterior, transformed(priors, &Prior::mean), 30, 0.02), samples.axes());
}

GaussianProcess::GaussianProcess(const Samples& samples, const GpKernel& kernel)
    : categories_(samples.categories),
      count_(samples.size()),
      stride_(block_start(count_ + kBlock - 1)),
      kernel_(kernel),
      extra_noise_(samples.extra_noise),
      runs_(samples.runs),
      targets_(samples.targets),
      rows_(samples.rows),
      columns_(samples.axes() * stride_),
      warp_derivatives_(rows_.size()) {
  const std::size_t axes = samples.axes();
  require(axes > 0 && kernel.length_scales.size() == axes, "a Gaussian process has a length scale for each axis");
  for (const double scale : kernel.length_scales) weights_.push_back(1 / (scale * scale));
  kernel_.warps.resize(axes);
  for (const double amount : kernel_.warps) warps_.emplace_back(amount);
  extra_noise_.resize(count_);
  runs_.resize(count_, 1);
  for (std::size_t index = 0; index < count_; ++index) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const std::size_t item = (index * axes) + axis;
      const double position = std::isnan(rows_[item]) ? kInactivePosition : rows_[item];
      columns_[(axis * stride_) + index] = rows_[item] = model_input(axis, rows_[item]);
      if (categories_[axis] == 0) warp_derivatives_[item] = warps_[axis].derivative(position, rows_[item]);
    }
  }
  while (!factorise()) {
    kernel_.noise_variance = 10 * (kernel_.noise_variance + kLeastNoise);
    require(std::isfinite(kernel_.noise_variance), "a Gaussian process is given finite numbers");
  }
  solve();
}

vector_math::Covariance GaussianProcess::covariance() const {
  return {.weights = weights_,
          .joint = kernel_.joint_variance,
          .additive = kernel_.additive_variance / static_cast<double>(weights_.size()),
          .bias = kBias};
}

// An inactive parameter is put in the middle, or in a category of its own. Its parent tells the branches apart.
double GaussianProcess::model_input(std::size_t axis, double position) const {
  if (categories_[axis] > 0) return std::isnan(position) ? -1 : position;
  return warps_[axis](std::isnan(position) ? kInactivePosition : position);
}

double GaussianProcess::prior_variance() const { return kernel_.joint_variance + kernel_.additive_variance + kBias; }

double GaussianProcess::base_noise() const { return kLeastNoise + kernel_.noise_variance; }

double GaussianProcess::noise(std::size_t sample) const {
  return kLeastNoise + (kernel_.noise_variance / runs_[sample]) + (kernel_.extra_noise_variance * extra_noise_[sample]);
}

double GaussianProcess::denoised(std::size_t sample) const {
  return targets_[sample] - (noise(sample) * alpha_[sample]);
}

bool GaussianProcess::factorise() {
  factor_.resize(count_ * stride_);
  const vector_math::Covariance kernel = covariance();
  for (std::size_t row = 0; row < count_; ++row) {
    double* out = &factor_[row * stride_];
    for (std::size_t start = block_start(row); start < stride_; start += kBlock) {
      vector_math::covariances(out + start, kernel, &rows_[row * weights_.size()], {&columns_[start], stride_});
      eliminate(out + start, {&factor_[row], stride_}, {&factor_[start], stride_}, row, 1);
    }
    out[row] += noise(row);
    if (!(out[row] > kLeastNoise / 10)) return false;
    const double scale = 1 / std::sqrt(out[row]);
    std::fill(out + block_start(row), out + row, 0.0);
    std::fill(out + count_, out + stride_, 0.0);
    for (std::size_t column = row; column < count_; ++column) out[column] *= scale;
  }
  return true;
}

void GaussianProcess::whiten(std::vector<double>& values) const {
  for (std::size_t row = 0; row < count_; ++row) {
    const double* factors = &factor_[row * stride_];
    const double value = values[row] /= factors[row];
    for (std::size_t later = row + 1; later < count_; ++later) values[later] -= factors[later] * value;
  }
}

std::vector<double> GaussianProcess::whitened_covariances(std::span<const double> point) const {
  std::vector<double> values(stride_);
  for (std::size_t start = 0; start < stride_; start += kBlock)
    vector_math::covariances(&values[start], covariance(), point.data(), {&columns_[start], stride_});
  values.resize(count_);
  whiten(values);
  return values;
}

void GaussianProcess::solve() {
  whitened_ = targets_;
  whiten(whitened_);
  alpha_.assign(stride_, 0);
  for (std::size_t row = count_; row-- > 0;) {
    const double* factors = &factor_[row * stride_];
    const double known = std::inner_product(factors + row + 1, factors + count_, alpha_.data() + row + 1, 0.0);
    alpha_[row] = (whitened_[row] - known) / factors[row];
  }
}

Prediction GaussianProcess::Queries::at(std::size_t lane) const {
  return {.mean = means.at(lane), .sd = std::sqrt(std::max(variances.at(lane), 1e-12))};
}

void GaussianProcess::answer(Queries& queries, std::span<const double> rows) const {
  const std::size_t axes = weights_.size();
  const vector_math::Covariance kernel = covariance();
  queries.positions.resize(axes * kBlock);
  queries.solved.resize(count_ * kBlock);
  const vector_math::Strided solved{queries.solved.data(), kBlock};
  for (std::size_t lane = 0; lane < std::min(kBlock, rows.size() / axes); ++lane) {
    for (std::size_t axis = 0; axis < axes; ++axis)
      queries.positions[(axis * kBlock) + lane] = model_input(axis, rows[(lane * axes) + axis]);
  }
  for (std::size_t row = 0; row < count_; ++row) {
    double* out = &queries.solved[row * kBlock];
    vector_math::covariances(out, kernel, &rows_[row * axes], {queries.positions.data(), kBlock});
    eliminate(out, {&factor_[row], stride_}, solved, row, 1 / factor_[(row * stride_) + row]);
  }
  queries.means = {};
  eliminate(queries.means.data(), {whitened_.data()}, solved, count_, -1);
  queries.variances = vector_math::sum_squares(solved, count_);
  for (double& variance : queries.variances) variance = prior_variance() - variance;
}

std::vector<Prediction> GaussianProcess::predict(std::span<const double> rows) const {
  const std::size_t axes = weights_.size();
  std::vector<Prediction> predictions(rows.size() / axes);
  Queries queries;
  for (std::size_t index = 0; index < predictions.size(); ++index) {
    if (index % kBlock == 0) answer(queries, rows.subspan(index * axes));
    predictions[index] = queries.at(index % kBlock);
  }
  return predictions;
}

std::vector<double> GaussianProcess::means(std::span<const double> rows) const {
  const std::size_t axes = weights_.size();
  const vector_math::Covariance kernel = covariance();
  std::vector<double> all(rows.size() / axes);
  std::vector<double> point(axes);
  for (std::size_t index = 0; index < all.size(); ++index) {
    for (std::size_t axis = 0; axis < axes; ++axis) point[axis] = model_input(axis, rows[(index * axes) + axis]);
    all[index] = vector_math::weighted_covariances(alpha_, kernel, point.data(), {columns_.data(), stride_});
  }
  return all;
}

std::vector<double> GaussianProcess::mean_shifts(std::span<const double> row, std::span<const Move> moves) const {
  const vector_math::Covariance kernel = covariance();
  std::vector<double> point(row.size());
  for (std::size_t axis = 0; axis < row.size(); ++axis) point[axis] = model_input(axis, row[axis]);
  std::vector<double> shifts(moves.size());
  for (std::size_t start = 0; start < stride_; start += kBlock) {
    const auto add_terms = [&](vector_math::AxisSums& sums, std::size_t axis, double at, double sign) {
      vector_math::add_axis_terms(sums, at, &columns_[(axis * stride_) + start], weights_[axis], sign);
    };
    vector_math::AxisSums unmoved;
    for (std::size_t axis = 0; axis < row.size(); ++axis) add_terms(unmoved, axis, point[axis], 1);
    const Block before = vector_math::covariances_of(unmoved, kernel);
    for (std::size_t index = 0; index < moves.size(); ++index) {
      if (moves[index].empty()) continue;
      vector_math::AxisSums moved = unmoved;
      for (const auto& [axis, position] : moves[index]) {
        add_terms(moved, axis, point[axis], -1);
        add_terms(moved, axis, model_input(axis, position), 1);
      }
      const Block after = vector_math::covariances_of(moved, kernel);
      double shift = 0;
      for (std::size_t lane = 0; lane < kBlock; ++lane) shift += alpha_[start + lane] * (after[lane] - before[lane]);
      shifts[index] += shift;
    }
  }
  return shifts;
}

Prediction GaussianProcess::difference(std::span<const double> row, std::span<const double> other) const {
  std::vector<double> both(row.begin(), row.end());
  both.insert(both.end(), other.begin(), other.end());
  Queries queries;
  answer(queries, both);
  std::vector<double> point(row.size());
  for (std::size_t axis = 0; axis < row.size(); ++axis) point[axis] = model_input(axis, row[axis]);
  Block priors;
  vector_math::covariances(priors.data(), covariance(), point.data(), {queries.positions.data(), kBlock});
  double variance = 2 * (priors[0] - priors[1]);
  for (std::size_t sample = 0; sample < count_; ++sample)
    variance -= std::pow(queries.solved[sample * kBlock] - queries.solved[(sample * kBlock) + 1], 2);
  return {.mean = queries.means[0] - queries.means[1], .sd = std::sqrt(std::max(variance, 1e-12))};
}

// The lower triangular inverse W of U', so that the covariance's inverse is W'W.
std::vector<double> GaussianProcess::inverse_factor() const {
  std::vector<double> inverse(count_ * stride_);
  for (std::size_t start = 0; start < stride_; start += kBlock) {
    for (std::size_t row = start; row < count_; ++row) {
      if (row < start + kBlock) inverse[(row * stride_) + row] = 1;
      eliminate(&inverse[(row * stride_) + start], {&factor_[(start * stride_) + row], stride_},
                {&inverse[(start * stride_) + start], stride_}, row - start, 1 / factor_[(row * stride_) + row]);
    }
  }
  return inverse;
}

std::vector<Prediction> GaussianProcess::leave_one_out() const {
  const std::vector<double> inverse = inverse_factor();
  std::vector<Prediction> predictions;
  for (std::size_t start = 0; start < stride_; start += kBlock) {
    const Block precisions = vector_math::sum_squares({&inverse[start], stride_}, count_);
    for (std::size_t index = start; index < std::min(start + kBlock, count_); ++index) {
      const double variance = 1 / precisions.at(index - start);
      predictions.push_back({.mean = targets_[index] - (alpha_[index] * variance), .sd = std::sqrt(variance)});
    }
  }
  return predictions;
}

double GaussianProcess::log_likelihood() const {
  double sum = 0;
  for (std::size_t row = 0; row < count_; ++row) {
    sum -= (whitened_[row] * whitened_[row] / 2) + std::log(factor_[(row * stride_) + row]);
  }
  return sum;
}

// Half the sum, over all pairs, of (alpha alpha' - inverse) times the covariance's derivative.
std::vector<double> GaussianProcess::log_likelihood_gradient() const {
  const std::size_t axes = weights_.size();
  const std::vector<double> inverse = inverse_factor();
  const vector_math::Covariance kernel = covariance();
  std::vector<double> derivative_columns(columns_.size());
  for (std::size_t row = 0; row < count_; ++row) {
    for (std::size_t axis = 0; axis < axes; ++axis)
      derivative_columns[(axis * stride_) + row] = warp_derivatives_[(row * axes) + axis];
  }
  std::vector<Block> sums((2 * axes) + 2);
  double trace = 0;
  double extra_trace = 0;
  for (std::size_t row = 0; row < count_; ++row) {
    for (std::size_t start = 0; start <= row; start += kBlock) {
      Block factors;
      for (std::size_t lane = 0; lane < kBlock; ++lane) factors[lane] = alpha_[row] * alpha_[start + lane];
      const double* below = &inverse[row * stride_];
      eliminate(factors.data(), {below + row, stride_}, {below + start, stride_}, count_ - row, 1);
      if (const std::size_t diagonal = row - start; diagonal < kBlock) {
        factors.at(diagonal) /= 2;
        trace += factors.at(diagonal) / runs_[row];
        extra_trace += factors.at(diagonal) * extra_noise_[row];
        std::fill(factors.begin() + diagonal + 1, factors.end(), 0.0);
      }
      vector_math::add_covariance_slopes(sums, factors, kernel, {&rows_[row * axes], &warp_derivatives_[row * axes]},
                                         {{&columns_[start], stride_}, {&derivative_columns[start], stride_}});
    }
  }
  std::vector<double> gradient;
  gradient.reserve(sums.size() + 2);
  for (const Block& lanes : sums) {
    // A weight is a length scale to the power of -2.
    gradient.push_back(std::accumulate(lanes.begin(), lanes.end(), 0.0) * (gradient.size() < axes ? -2 : 1));
  }
  gradient.push_back(trace * kernel_.noise_variance);
  gradient.push_back(extra_trace * kernel_.extra_noise_variance);
  return gradient;
}

}  // namespace trimtab
