#include "search/importance.h"

#include <algorithm>
#include <cmath>

#include "core/ranking.h"
#include "search/history.h"
#include "search/models/forest.h"
#include "search/models/targets.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 4000;
constexpr std::size_t kTrees = 64;
constexpr std::size_t kProbes = 512;

// Sobol's total effect, by Jansen's estimator: how far the prediction moves when this axis alone is drawn again.
// A parent answers for the parameters that it switches on and off.
double total_effect(const Cube& cube, const Forest& forest, std::size_t axis, Random random) {
  std::vector<double> rows;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    Row row = cube.sample(random);
    rows.insert(rows.end(), row.begin(), row.end());
    row[axis] = NAN;
    cube.settle(row, random);
    rows.insert(rows.end(), row.begin(), row.end());
  }
  const std::vector<Prediction> predictions = forest.predict(rows);
  double sum = 0;
  for (std::size_t pair = 0; pair < predictions.size(); pair += 2) {
    sum += std::pow(predictions[pair].mean - predictions[pair + 1].mean, 2);
  }
  return sum;
}

}  // namespace

std::vector<Importance> parameter_importance(const Space& space, std::span<const Observation> trials,
                                             std::size_t objective, std::uint64_t seed) {
  History history(space, 1, 0);
  TrialId next = 0;
  for (const Observation& trial : trials) {
    if (objective >= trial.losses.size()) continue;
    history.record({.id = next++,
                    .params = trial.params,
                    .status = trial.status,
                    .losses = {trial.losses[objective]},
                    .predicted_loss = objective == 0 ? trial.predicted_loss : std::nullopt});
  }
  std::vector<TrialId> known = history.digest(kMostSamples);
  std::erase_if(known, [&history](TrialId id) { return history[id].failed(); });
  const Cube& cube = history.cube();
  if (known.size() < kLeastTrialsForImportance || cube.size() == 0) return {};

  Random random(seed);
  const std::vector<double> losses = scalar_losses(history, known, draw_tradeoff(1, random));
  const Forest forest(samples_of(history, known, normal_scores(losses)), kTrees, random);
  std::vector<Importance> importances;
  double total = 0;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    importances.push_back(
        {.name = space[cube.parameter_index(axis)].name, .share = total_effect(cube, forest, axis, random)});
    total += importances.back().share;
  }
  if (total == 0) return {};
  for (Importance& importance : importances) importance.share /= total;
  std::ranges::stable_sort(importances, std::greater(), &Importance::share);
  return importances;
}

std::vector<Importance> parameter_importance(const Experiment& experiment, std::size_t objective) {
  std::vector<Observation> trials;
  for (const Trial& trial : experiment.trials()) trials.push_back(observation_of(trial, experiment.spec()));
  return parameter_importance(experiment.spec().space, trials, objective,
                              static_cast<std::uint64_t>(experiment.configuration().seed));
}

}  // namespace trimtab
