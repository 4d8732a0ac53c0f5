#include "search/models/gaussian_process.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "search/models/lbfgs.h"

namespace trimtab {
namespace {

using vector_math::Block;
using vector_math::eliminate;
using vector_math::kBlock;

constexpr double kLeastNoise = 1e-6;
// The prior variance of the constant mean.
constexpr double kBias = 1;

std::size_t block_start(std::size_t index) { return index / kBlock * kBlock; }

// A normal prior on the logarithm of a hyperparameter.
struct LogPrior {
  double mean;
  double sd;
};

std::vector<LogPrior> priors_for(const Samples& samples) {
  std::vector<LogPrior> priors;
  const double scale = 0.3 * std::sqrt(static_cast<double>(samples.axes()));
  for (const std::size_t categories : samples.categories) {
    priors.push_back({.mean = std::log(categories > 0 ? 2 * scale : scale), .sd = 1});
  }
  priors.push_back({.mean = std::log(0.7), .sd = 1});
  priors.push_back({.mean = std::log(1), .sd = 1});
  priors.push_back({.mean = std::log(0.01), .sd = 2});
  return priors;
}

GpKernel kernel_from_logs(const std::vector<double>& logs) {
  std::vector<double> values;
  values.reserve(logs.size());
  for (const double logarithm : logs) values.push_back(std::exp(std::clamp(logarithm, -20.0, 10.0)));
  const std::size_t axes = logs.size() - 3;
  GpKernel kernel{
      .joint_variance = values[axes], .additive_variance = values[axes + 1], .noise_variance = values[axes + 2]};
  values.resize(axes);
  kernel.length_scales = std::move(values);
  return kernel;
}

}  // namespace

GpKernel GpKernel::fit(const Samples& samples) {
  const std::vector<LogPrior> priors = priors_for(samples);
  const auto improbability = [&](const std::vector<double>& logs, std::vector<double>& gradient) {
    const GaussianProcess process(samples, kernel_from_logs(logs));
    double value = -process.log_likelihood();
    gradient = process.log_likelihood_gradient();
    for (std::size_t index = 0; index < logs.size(); ++index) {
      const double deviation = (logs[index] - priors[index].mean) / priors[index].sd;
      value += deviation * deviation / 2;
      gradient[index] = (deviation / priors[index].sd) - gradient[index];
    }
    return value;
  };
  std::vector<double> start;
  start.reserve(priors.size());
  for (const LogPrior& prior : priors) start.push_back(prior.mean);
  return kernel_from_logs(minimize(improbability, std::move(start), 30, 0.02));
}

GaussianProcess::GaussianProcess(const Samples& samples, const GpKernel& kernel)
    : categories_(samples.categories),
      count_(samples.size()),
      stride_(block_start(count_ + kBlock - 1)),
      kernel_(kernel),
      targets_(samples.targets),
      rows_(samples.rows),
      columns_(samples.axes() * stride_) {
  const std::size_t axes = samples.axes();
  require(axes > 0 && kernel.length_scales.size() == axes, "a Gaussian process has a length scale for each axis");
  for (const double scale : kernel.length_scales) weights_.push_back(1 / (scale * scale));
  for (std::size_t index = 0; index < count_; ++index) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      double& position = rows_[(index * axes) + axis];
      columns_[(axis * stride_) + index] = position = filled(axis, position);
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

// An inactive parameter stands in the middle, or in a category of its own. Its parent tells the branches apart.
double GaussianProcess::filled(std::size_t axis, double position) const {
  if (!std::isnan(position)) return position;
  return categories_[axis] > 0 ? -1 : 0.5;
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
    out[row] += kernel_.noise_variance + kLeastNoise;
    if (!(out[row] > kLeastNoise / 10)) return false;
    const double scale = 1 / std::sqrt(out[row]);
    std::fill(out + block_start(row), out + row, 0.0);
    std::fill(out + count_, out + stride_, 0.0);
    for (std::size_t column = row; column < count_; ++column) out[column] *= scale;
  }
  return true;
}

void GaussianProcess::solve() {
  whitened_ = targets_;
  for (std::size_t row = 0; row < count_; ++row) {
    const double* factors = &factor_[row * stride_];
    const double value = whitened_[row] /= factors[row];
    for (std::size_t later = row + 1; later < count_; ++later) whitened_[later] -= factors[later] * value;
  }
  alpha_.assign(stride_, 0);
  for (std::size_t row = count_; row-- > 0;) {
    const double* factors = &factor_[row * stride_];
    const double known = std::inner_product(factors + row + 1, factors + count_, alpha_.data() + row + 1, 0.0);
    alpha_[row] = (whitened_[row] - known) / factors[row];
  }
}

std::vector<Prediction> GaussianProcess::predict(std::span<const double> rows) const {
  const std::size_t axes = weights_.size();
  const vector_math::Covariance kernel = covariance();
  const double prior_variance = kernel_.joint_variance + kernel_.additive_variance + kBias;
  std::vector<Prediction> predictions(rows.size() / axes);
  std::vector<double> queries(axes * kBlock);
  std::vector<double> solved(count_ * kBlock);
  for (std::size_t start = 0; start < predictions.size(); start += kBlock) {
    const std::size_t lanes = std::min(kBlock, predictions.size() - start);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      for (std::size_t axis = 0; axis < axes; ++axis) {
        queries[(axis * kBlock) + lane] = filled(axis, rows[((start + lane) * axes) + axis]);
      }
    }
    for (std::size_t row = 0; row < count_; ++row) {
      double* out = &solved[row * kBlock];
      vector_math::covariances(out, kernel, &rows_[row * axes], {queries.data(), kBlock});
      eliminate(out, {&factor_[row], stride_}, {solved.data(), kBlock}, row, 1 / factor_[(row * stride_) + row]);
    }
    Block means{};
    eliminate(means.data(), {whitened_.data()}, {solved.data(), kBlock}, count_, -1);
    const Block explained = vector_math::sum_squares({solved.data(), kBlock}, count_);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      predictions[start + lane] = {.mean = means.at(lane),
                                   .sd = std::sqrt(std::max(prior_variance - explained.at(lane), 1e-12))};
    }
  }
  return predictions;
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
  std::vector<Block> sums(axes + 2);
  double trace = 0;
  for (std::size_t row = 0; row < count_; ++row) {
    for (std::size_t start = 0; start <= row; start += kBlock) {
      Block factors;
      for (std::size_t lane = 0; lane < kBlock; ++lane) factors[lane] = alpha_[row] * alpha_[start + lane];
      const double* below = &inverse[row * stride_];
      eliminate(factors.data(), {below + row, stride_}, {below + start, stride_}, count_ - row, 1);
      if (const std::size_t diagonal = row - start; diagonal < kBlock) {
        trace += factors.at(diagonal) /= 2;
        std::fill(factors.begin() + diagonal + 1, factors.end(), 0.0);
      }
      vector_math::add_covariance_slopes(sums, factors, kernel, &rows_[row * axes], {&columns_[start], stride_});
    }
  }
  std::vector<double> gradient;
  for (const Block& lanes : sums) {
    // A weight is a length scale to the power of -2.
    gradient.push_back(std::accumulate(lanes.begin(), lanes.end(), 0.0) * (gradient.size() < axes ? -2 : 1));
  }
  gradient.push_back(trace * kernel_.noise_variance);
  return gradient;
}

}  // namespace trimtab
