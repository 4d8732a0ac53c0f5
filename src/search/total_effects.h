#pragma once
#include <functional>
#include <span>
#include <vector>

#include "search/coverage.h"
#include "search/models/samples.h"

namespace trimtab {

// How far a model's mean at `row` shifts with each of the moves.
using MeanShifts = std::function<std::vector<double>(std::span<const double> row, std::span<const Move> moves)>;

// Sobol's total effect of each axis, unscaled, by Jansen's estimator: how far the prediction shifts when that axis
// alone is drawn again. A parent answers for the parameters that it switches on and off. An axis that never changed
// stays where it was, since the model knows nothing of its other values.
// The model is asked about a fixed number of rows, and a move names only the axes that it changes.
std::vector<double> total_effects(const Cube& cube, std::span<const Coverage> coverage, const MeanShifts& mean_shifts,
                                  Random random);

}  // namespace trimtab
