#pragma once
#include <span>
#include <vector>

#include "search/history.h"

namespace trimtab {

class Priors;

// A Parzen (kernel) density over the cube: a weighted mixture of one product kernel for each trial, and a uniform prior
// that weighs as much as an average trial. A trial's kernel is uniform along its inactive axes.
class Parzen {
 public:
  // With empty `weights`, all trials weigh the same.
  Parzen(const History& history, std::span<const TrialId> trials, std::span<const double> weights);

  [[nodiscard]] Row sample(Random& random) const;
  // The log density over the axes that are active in the row, relative to the uniform density.
  [[nodiscard]] double log_density(const Row& row);

 private:
  // The kernel that all trials share along one axis.
  struct Kernel {
    double width = 0;  // the standard deviation, or for categories the chance of a uniform draw
    float peak = 0;    // the log density at the centre
    float floor = 0;   // the log density of another category
  };

  [[nodiscard]] const float* centres(std::size_t axis) const { return &centres_[axis * padded_]; }
  [[nodiscard]] Kernel fit_kernel(std::size_t axis) const;

  const Cube* cube_;
  std::size_t count_;   // how many trials there are; the prior is stored after them
  std::size_t padded_;  // the length of each axis's array, rounded up to whole vectors
  std::vector<float> centres_;
  std::vector<float> log_weights_;
  std::vector<double> cumulative_weights_;
  std::vector<Kernel> kernels_;
  std::vector<float> terms_;
};

// TPE's choice: draws candidates from the density of the `good` trials, which come best first, and returns the untried
// one with the highest ratio of good to bad density. Pending trials count as bad. Priors add candidates of their own,
// and weigh in on the ratio.
Point best_density_ratio(const History& history, std::span<const TrialId> good, std::vector<TrialId> bad,
                         std::size_t candidates, Random& random, const Priors* priors = nullptr);

}  // namespace trimtab
