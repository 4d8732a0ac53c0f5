#pragma once
#include <functional>
#include <span>
#include <vector>

#include "search/coverage.h"
#include "search/models/samples.h"

namespace trimtab {

// How far a model's mean at `row` shifts with each of the moves.
using MeanShifts = std::function<std::vector<double>(std::span<const double> row, std::span<const Move> moves)>;

// Sobol's total effect of each axis, unscaled, by Jansen's estimator (1999): how far the prediction shifts when that
// axis alone is drawn again. A parent is credited with the parameters that it switches on and off. An axis that never
// varied in the trials is held fixed, since the model knows nothing of its other values. Shares are redrawn
// together, and the first has their effect. Under rules, the rows are drawn from the region that those allow.
std::vector<double> total_effects(const Cube& cube, std::span<const Coverage> coverage, const MeanShifts& mean_shifts,
                                  Random random);

}  // namespace trimtab
