#pragma once
// Orders the trials that a race chooses among. Trials with equal parameters count as runs of one point.
#include <span>
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab {

// One point, with the results of all trials that have its parameters.
struct Finalist {
  TrialId trial = 0;           // the one that makes the point's further runs
  std::vector<double> losses;  // independent measurements of the first objective
  bool is_doubtful = false;    // noise may be all that keeps the point within the constraints
  double mean = 0;
  std::vector<TrialId> trials;  // all that have the parameters
};

// The points that compete with the best trial on equal terms, by their mean loss. Those that may meet a noisy
// constraint only by luck come after the others. `ignored` names a parameter that does
// not tell points apart, and may be empty.
std::vector<Finalist> points_by_mean(const Experiment& experiment, const std::string& ignored);

// The points of these trials, in the order of `points`.
std::vector<Finalist> only_of(std::vector<Finalist> points, std::span<const TrialId> trials);

// The scatter of runs about their own point's mean, pooled over the points.
Scatter pooled_scatter(std::span<const Finalist> points);

// Whether different points have exactly the same mean, as accuracies do. Runs may then agree by chance.
bool has_coarse_values(std::span<const Finalist> points);

}  // namespace trimtab
