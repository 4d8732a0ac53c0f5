#pragma once
#include <optional>
#include <span>
#include <vector>

#include "core/earlier_sweep.h"
#include "search/cube.h"
#include "search/models/gaussian_process.h"

namespace trimtab {

// What an earlier sweep's trials predict over this sweep's cube: a Gaussian process on the axes along which those
// trials differ. Trials beyond this sweep's bounds keep their places, so they inform on the slope near a bound.
class SourceModel {
 public:
  SourceModel(const Cube& cube, const EarlierSweep& source);

  // The expected scores of rows that are laid one after another. All are 0 if the source tells no points apart.
  [[nodiscard]] std::vector<double> expected(std::span<const double> rows) const;
  // The rows of the source's best trials, best first. They may lie outside the cube, and have NaN on unknown axes.
  [[nodiscard]] const std::vector<Row>& best_rows() const { return best_rows_; }
  // The fitted length scale along each axis of the cube; NaN where the source says nothing.
  [[nodiscard]] const std::vector<double>& length_scales() const { return length_scales_; }
  // Whether a notable part of the variance of the scores is noise.
  [[nodiscard]] bool is_noisy() const { return is_noisy_; }

 private:
  // One axis of the cube that the model uses. The model's positions span both the cube and the source's trials.
  struct Input {
    std::size_t axis = 0;
    double low = 0;
    double scale = 1;
    std::vector<double> warp;  // the fitted warp at even steps, which is much faster to look up; empty for none
  };

  [[nodiscard]] std::vector<double> inputs_of(std::span<const double> rows) const;

  std::size_t axes_;
  std::vector<Input> inputs_;
  bool is_noisy_ = false;
  std::vector<Row> best_rows_;
  std::vector<double> length_scales_;
  std::optional<GaussianProcess> process_;
};

}  // namespace trimtab
