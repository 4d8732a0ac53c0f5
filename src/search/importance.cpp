#include "search/importance.h"

#include <algorithm>
#include <cmath>

#include "core/ranking.h"
#include "search/history.h"
#include "search/models/forest.h"
#include "search/models/gaussian_process.h"
#include "search/models/targets.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 4000;
// A Gaussian process sees better into the regions that a searcher has left, but its cost grows with the cube of this.
constexpr std::size_t kMostForProcess = 300;
constexpr std::size_t kTrees = 64;
constexpr std::size_t kProbes = 512;

// The distances from the best loss, with those of diverged trials drawn in. Ranks would not do: a searcher crowds
// its trials around the optimum, where ranks magnify the smallest effects.
std::vector<double> tamed(std::vector<double> losses) {
  std::vector<double> sorted = losses;
  std::ranges::sort(sorted);
  const double best = sorted.front();
  if (best == sorted.back()) return std::vector<double>(losses.size());
  const double usual = std::max(sorted[sorted.size() * 9 / 10], *std::ranges::upper_bound(sorted, best)) - best;
  for (double& loss : losses) loss = std::asinh(std::min((loss - best) / usual, 20.0));
  standardise(losses);
  return losses;
}

// A model explains a lone diverged trial by every parameter at once. Many are evidence of where training diverges.
void drop_lone_outliers(std::vector<TrialId>& known, std::vector<double>& losses) {
  constexpr double kFar = 10;  // times the distance from the best within which nine in ten lie
  constexpr std::size_t kTrialsPerOutlier = 25;
  std::vector<double> sorted = losses;
  std::ranges::sort(sorted);
  const double usual = sorted[(sorted.size() - 1) * 9 / 10] - sorted.front();
  const auto is_far = [&](double loss) { return usual > 0 && loss - sorted.front() > kFar * usual; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(losses, is_far));
  if (count > std::max<std::size_t>(losses.size() / kTrialsPerOutlier, 1)) return;
  for (std::size_t index = losses.size(); index-- > 0;) {
    if (is_far(losses[index])) known.erase(known.begin() + static_cast<std::ptrdiff_t>(index));
  }
  std::erase_if(losses, is_far);
}

// Sobol's total effect, by Jansen's estimator: how far the prediction moves when this axis alone is drawn again.
// A parent answers for the parameters that it switches on and off.
template <typename Model>
double total_effect(const Cube& cube, const Model& model, std::size_t axis, Random random) {
  std::vector<double> rows;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    Row row = cube.sample(random);
    rows.insert(rows.end(), row.begin(), row.end());
    row[axis] = NAN;
    cube.settle(row, random);
    rows.insert(rows.end(), row.begin(), row.end());
  }
  const std::vector<Prediction> predictions = model.predict(rows);
  double sum = 0;
  for (std::size_t pair = 0; pair < predictions.size(); pair += 2) {
    sum += std::pow(predictions[pair].mean - predictions[pair + 1].mean, 2);
  }
  return sum;
}

template <typename Model>
std::vector<Importance> total_effects(const Cube& cube, const Model& model, const Random& random) {
  std::vector<Importance> effects;
  effects.reserve(cube.size());
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    effects.push_back(
        {.name = cube.space()[cube.parameter_index(axis)].name, .share = total_effect(cube, model, axis, random)});
  }
  return effects;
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
  std::vector<double> losses = scalar_losses(history, known, draw_tradeoff(1, random));
  drop_lone_outliers(known, losses);
  const Samples samples = samples_of(history, known, tamed(losses));
  std::vector<Importance> importances =
      samples.size() <= kMostForProcess
          ? total_effects(cube, GaussianProcess(samples, GpKernel::fit(samples)), Random(seed, 1))
          : total_effects(cube, Forest(samples, kTrees, random), Random(seed, 1));
  double total = 0;
  for (const Importance& importance : importances) total += importance.share;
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
