#pragma once
#include <span>
#include <vector>

#include "search/history.h"

namespace trimtab {

// A density over the cube: a weighted mixture of one product kernel for each trial, and a uniform prior that weighs
// as much as an average trial. Along an axis that was inactive in a trial, its kernel is uniform.
class Parzen {
 public:
  // Empty weights are equal ones.
  Parzen(const History& history, std::span<const TrialId> trials, std::span<const double> weights);

  [[nodiscard]] Row sample(Random& random) const;
  // Over the axes that are active in the row, relative to the uniform density.
  [[nodiscard]] double log_density(const Row& row);

 private:
  struct Kernel {
    double width = 0;  // the standard deviation, or for categories the chance of a uniform draw
    float peak = 0;    // the log density at the centre
    float floor = 0;   // the log density of another category
  };

  [[nodiscard]] const float* centres(std::size_t axis) const { return &centres_[axis * padded_]; }
  [[nodiscard]] Kernel fit_kernel(std::size_t axis) const;

  const Cube* cube_;
  std::size_t count_;   // of trials; the prior follows them
  std::size_t padded_;  // to whole vectors
  std::vector<float> centres_;
  std::vector<float> log_weights_;
  std::vector<double> cumulative_weights_;
  std::vector<Kernel> kernels_;
  std::vector<float> terms_;
};

// Draws candidates from the density of the good trials, which come best first, and returns the open one that is
// likeliest there relative to the density of the bad trials. The pending trials count as bad.
Point best_density_ratio(const History& history, std::span<const TrialId> good, std::vector<TrialId> bad,
                         std::size_t candidates, Random& random);

}  // namespace trimtab
