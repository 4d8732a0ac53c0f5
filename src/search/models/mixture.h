#pragma once
#include <span>
#include <vector>

#include "search/cube.h"
#include "search/models/matrix.h"

namespace trimtab {

// A mixture of Gaussians with full covariances over a cube's ordered axes, times category frequencies for the
// others. It is fitted by expectation-maximisation under a sparse prior on the weights, so that components which
// the rows do not need die out.
class GaussianMixture {
 public:
  // There must be at least one row.
  GaussianMixture(const Cube& cube, std::span<const Row> rows, Random& random);

  // The log density, up to a constant that depends only on the cube.
  [[nodiscard]] double log_density(std::span<const double> row) const;
  [[nodiscard]] Row sample(Random& random) const;

 private:
  // One Gaussian of the mixture, with its category frequencies.
  struct Component {
    double weight = 0;
    std::vector<double> mean;
    Matrix root;  // the Cholesky factor of the covariance
    double log_peak = 0;
    std::vector<std::vector<double>> shares;  // the frequencies, by axis and category
  };

  [[nodiscard]] std::vector<double> ordered_part(std::span<const double> row) const;
  [[nodiscard]] Component estimate(std::span<const Row> rows, std::span<const double> memberships) const;
  [[nodiscard]] double log_term(const Component& component, std::span<const double> row) const;

  const Cube* cube_;
  std::vector<std::size_t> ordered_;
  std::vector<std::size_t> categorical_;
  std::vector<Component> components_;
};

}  // namespace trimtab
