#pragma once
#include <span>
#include <vector>

#include "search/models/bend.h"
#include "search/models/samples.h"
#include "search/models/vector_math.h"

namespace trimtab {

// The hyperparameters of a Gaussian process. Its covariance is a Matern 5/2 over all axes together, plus one term for
// each axis alone, which lets a trial teach about a parameter's effect far from where the others stood.
struct GpKernel {
  std::vector<double> length_scales;  // one for each axis; two categories are 1 apart
  // For each axis, or empty for none. Above 0 the upper end is stretched, where a regulariser starts to bite, say.
  std::vector<double> bends;
  double joint_variance = 1;
  double additive_variance = 0;
  double noise_variance = 0;
  double rough_variance = 0;  // further noise, for each unit of a sample's roughness

  // The most probable kernel for standardised targets, under priors that lengthen the scales as axes are added.
  // It depends on the samples alone, and costs some tens of Cholesky factorisations.
  static GpKernel fit(const Samples& samples);
};

// The posterior of a Gaussian process. Needs at least one axis. Never throws on bad numerics: repeated rows get
// as much noise as it takes.
class GaussianProcess {
 public:
  GaussianProcess(const Samples& samples, const GpKernel& kernel);

  // For rows laid one after another, without the noise. Many rows at once cost far less each.
  [[nodiscard]] std::vector<Prediction> predict(std::span<const double> rows) const;
  // How far the mean at `row` shifts with each move. A move's cost does not grow with the number of axes.
  [[nodiscard]] std::vector<double> mean_shifts(std::span<const double> row, std::span<const Move> moves) const;
  // For each sample, what the others predict of its target, with the noise.
  [[nodiscard]] std::vector<Prediction> leave_one_out() const;

  // What is left of a sample's target without the noise.
  [[nodiscard]] double denoised(std::size_t sample) const;

  [[nodiscard]] double log_likelihood() const;
  // By the logarithm of each length scale, then by each bend, then by the logarithm of each variance in its order.
  [[nodiscard]] std::vector<double> log_likelihood_gradient() const;

 private:
  friend class CandidatePool;

  // Up to a block of rows to predict, each in a lane.
  struct Queries {
    std::vector<double> positions;  // filled and bent: a block for each axis
    std::vector<double> solved;     // solves U'x = the covariances with the samples: a block for each sample
    vector_math::Block means{};
    vector_math::Block variances{};

    [[nodiscard]] Prediction at(std::size_t lane) const;
  };

  // Fills in `queries` for as many of the rows as fit.
  void answer(Queries& queries, std::span<const double> rows) const;
  // Solves U'x = the samples' covariances with a point that is filled and bent.
  [[nodiscard]] std::vector<double> whitened_covariances(std::span<const double> point) const;
  // Solves U'x = values, in place.
  void whiten(std::vector<double>& values) const;
  [[nodiscard]] double prior_variance() const;
  // Of a sample without roughness.
  [[nodiscard]] double smooth_noise() const;
  [[nodiscard]] vector_math::Covariance covariance() const;
  [[nodiscard]] double filled(std::size_t axis, double position) const;
  [[nodiscard]] double noise(std::size_t sample) const;
  [[nodiscard]] bool factorise();
  void solve();
  [[nodiscard]] std::vector<double> inverse_factor() const;

  std::vector<std::size_t> categories_;
  std::size_t count_;
  std::size_t stride_;  // of the matrices: whole blocks
  GpKernel kernel_;
  std::vector<double> weights_;
  std::vector<Bend> bends_;
  std::vector<double> roughness_;
  std::vector<double> targets_;
  std::vector<double> rows_;      // filled and bent
  std::vector<double> columns_;   // the same, one axis after another
  std::vector<double> drifts_;    // the derivative of each item of rows_ by its bend
  std::vector<double> factor_;    // upper triangular U, with covariance = U'U
  std::vector<double> whitened_;  // solves U'x = targets
  std::vector<double> alpha_;     // solves U'Ux = targets
};

}  // namespace trimtab
