#pragma once
#include <span>
#include <vector>

#include "search/models/input_warp.h"
#include "search/models/samples.h"
#include "search/models/vector_math.h"

namespace trimtab {

// What is expected of a kernel before there are samples: medians, and standard deviations of logarithms and of warps.
struct KernelPriors {
  double length_scale = 0.3;  // with one axis; it grows with the square root of their number
  double length_scale_sd = 1;
  double warp_sd = 1.2;
  // Most of a parameter's effect is independent of the others, so the additive variance starts far larger.
  double joint_variance = 0.3;
  double additive_variance = 4;
  double extra_noise_variance = 0.005;
};

// A search acts on its model from a handful of samples on, where firm priors that expect much variation do better.
inline constexpr KernelPriors kSearchPriors{.length_scale = 0.24,
                                            .length_scale_sd = 0.7,
                                            .warp_sd = 0.8,
                                            .joint_variance = 0.8,
                                            .additive_variance = 4.5,
                                            .extra_noise_variance = 0.002};

// The hyperparameters of a Gaussian process. The covariance is a Matern 5/2 over all axes together, plus an additive
// term for each axis alone, through which a trial informs on one parameter even far away in the others.
struct GpKernel {
  std::vector<double> length_scales;  // one for each axis; two categories are 1 apart
  // The amount of each axis's InputWarp, or empty for none. An amount above 0 stretches the axis's upper end.
  std::vector<double> warps;
  double joint_variance = 1;
  double additive_variance = 0;
  double noise_variance = 0;
  double extra_noise_variance = 0;  // further noise, for each unit of a sample's `extra_noise`

  // The maximum a posteriori kernel for standardised targets. It depends on the arguments alone, and costs some tens of
  // Cholesky factorisations.
  static GpKernel fit(const Samples& samples, const KernelPriors& expected = {});
};

// The posterior of a Gaussian process. Needs at least one axis. Never throws on bad numerics: repeated rows get
// as much noise as it takes.
class GaussianProcess {
 public:
  GaussianProcess(const Samples& samples, const GpKernel& kernel);

  // Predicts rows laid one after another, without the noise. Many rows at once cost far less each.
  [[nodiscard]] std::vector<Prediction> predict(std::span<const double> rows) const;
  // The means alone, at a cost that grows with the number of samples and not with its square.
  [[nodiscard]] std::vector<double> means(std::span<const double> rows) const;
  // How far the mean at `row` shifts with each move. A move's cost does not grow with the number of axes.
  [[nodiscard]] std::vector<double> mean_shifts(std::span<const double> row, std::span<const Move> moves) const;
  // The posterior of the value at `row` less the value at `other`.
  [[nodiscard]] Prediction difference(std::span<const double> row, std::span<const double> other) const;
  // For each sample, what the other samples predict of its target, noise included.
  [[nodiscard]] std::vector<Prediction> leave_one_out() const;

  // The posterior mean at a sample.
  [[nodiscard]] double denoised(std::size_t sample) const;

  [[nodiscard]] double log_likelihood() const;
  // In order: by the logarithm of each length scale, by each warp, and by the logarithm of each of the four variances.
  [[nodiscard]] std::vector<double> log_likelihood_gradient() const;

 private:
  friend class CandidatePool;

  // Up to a block of rows to predict, each in a lane.
  struct Queries {
    std::vector<double> positions;  // warped: a block for each axis
    std::vector<double> solved;     // solves U'x = the covariances with the samples: a block for each sample
    vector_math::Block means{};
    vector_math::Block variances{};

    [[nodiscard]] Prediction at(std::size_t lane) const;
  };

  // Fills in `queries` for as many of the rows as fit.
  void answer(Queries& queries, std::span<const double> rows) const;
  // Solves U'x = the samples' covariances with a warped point.
  [[nodiscard]] std::vector<double> whitened_covariances(std::span<const double> point) const;
  // Solves U'x = values, in place.
  void whiten(std::vector<double>& values) const;
  [[nodiscard]] double prior_variance() const;
  // The noise variance of a sample without `extra_noise`.
  [[nodiscard]] double base_noise() const;
  [[nodiscard]] vector_math::Covariance covariance() const;
  [[nodiscard]] double model_input(std::size_t axis, double position) const;
  [[nodiscard]] double noise(std::size_t sample) const;
  [[nodiscard]] bool factorise();
  void solve();
  [[nodiscard]] std::vector<double> inverse_factor() const;

  std::vector<std::size_t> categories_;
  std::size_t count_;
  std::size_t stride_;  // the row length of the matrices, rounded up to whole blocks
  GpKernel kernel_;
  std::vector<double> weights_;
  std::vector<InputWarp> warps_;
  std::vector<double> extra_noise_;
  std::vector<double> runs_;
  std::vector<double> targets_;
  std::vector<double> rows_;              // the samples' rows, warped, with inactive axes filled in
  std::vector<double> columns_;           // the same, one axis after another
  std::vector<double> warp_derivatives_;  // the derivative of each item of `rows_` by its warp
  std::vector<double> factor_;            // upper triangular U, with covariance = U'U
  std::vector<double> whitened_;          // solves U'x = targets
  std::vector<double> alpha_;             // solves U'Ux = targets
};

}  // namespace trimtab
