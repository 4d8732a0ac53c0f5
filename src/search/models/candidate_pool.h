#pragma once
#include <functional>
#include <span>
#include <vector>

#include "search/models/gaussian_process.h"

namespace trimtab {

// A Gaussian process's predictions at a set of rows, updated as samples are added by extending the Cholesky factor.
// Each sample costs about as much as predicting a few rows, far less than factorising and predicting again.
class CandidatePool {
 public:
  // The process must outlive the pool.
  explicit CandidatePool(const GaussianProcess& process) : process_(&process) {}

  // Takes rows that are laid one after another, and returns their predictions. Not allowed after add_sample.
  std::vector<Prediction> add_candidates(std::span<const double> rows);
  [[nodiscard]] std::vector<Prediction> predictions() const;
  // Adds a sample at any row. `target_for` is told what is predicted there.
  void add_sample(std::span<const double> row, const std::function<double(const Prediction&)>& target_for);

 private:
  // An added sample, as one further row of the process's Cholesky factor.
  struct Added {
    std::vector<double> point;   // warped, and padded so that a block can be read from each axis on
    std::vector<double> solved;  // the row's entries for the process's samples and those added earlier
    double scale = 0;            // the inverse of the diagonal
    double whitened = 0;
  };

  const GaussianProcess* process_;
  std::vector<GaussianProcess::Queries> blocks_;
  std::vector<std::size_t> lanes_;  // each candidate's lane, counted through all blocks
  std::vector<Added> added_;
};

}  // namespace trimtab
