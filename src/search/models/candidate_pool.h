#pragma once
#include <functional>
#include <span>
#include <vector>

#include "search/models/gaussian_process.h"

namespace trimtab {

// What a Gaussian process predicts at a set of rows, kept up to date as it is given further samples. Each costs
// about as much as predicting a few rows, where a new process would need a factorisation and all predictions again.
class CandidatePool {
 public:
  // The process must outlive the pool.
  explicit CandidatePool(const GaussianProcess& process) : process_(&process) {}

  // Takes rows that are laid one after another, and returns their predictions. All come before the first sample.
  std::vector<Prediction> add_candidates(std::span<const double> rows);
  [[nodiscard]] std::vector<Prediction> predictions() const;
  // Adds a sample at any row. `target_for` is told what is predicted there.
  void add_sample(std::span<const double> row, const std::function<double(const Prediction&)>& target_for);

 private:
  // One further row of the process's Cholesky factor.
  struct Added {
    std::vector<double> point;   // filled and bent, and padded so that a block can be read from each axis on
    std::vector<double> solved;  // against the process's samples, and those added before this one
    double scale = 0;            // the inverse of the diagonal
    double whitened = 0;
  };

  const GaussianProcess* process_;
  std::vector<GaussianProcess::Queries> blocks_;
  std::vector<std::size_t> lanes_;  // of each candidate, counted through all blocks
  std::vector<Added> added_;
};

}  // namespace trimtab
