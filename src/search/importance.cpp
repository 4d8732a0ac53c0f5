#include "search/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ranking.h"
#include "search/coverage.h"
#include "search/history.h"
#include "search/models/forest.h"
#include "search/models/gaussian_process.h"
#include "search/models/targets.h"
#include "search/total_effects.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 4000;
// Up to this many samples the model is a Gaussian process, which extrapolates better than a forest but has cubic cost.
constexpr std::size_t kMostForProcess = 300;
constexpr std::size_t kTrees = 64;

// The distances from the best loss, with those of diverged trials capped. The losses must not all be equal. Ranks would
// not do: a searcher crowds its trials around the optimum, where ranks magnify the smallest effects.
std::vector<double> capped_distances(std::vector<double> losses) {
  std::vector<double> sorted = losses;
  std::ranges::sort(sorted);
  const double best = sorted.front();
  const double usual = std::max(sorted[sorted.size() * 9 / 10], *std::ranges::upper_bound(sorted, best)) - best;
  for (double& loss : losses) loss = std::asinh(std::min((loss - best) / usual, 20.0));
  standardise(losses);
  return losses;
}

// Returns the loss above which results are left out, which may be infinity. A few diverged trials are left out, since a
// model would blame every parameter for them. Many are kept, since they show where training diverges.
double lone_outlier_bound(std::vector<double> losses) {
  constexpr double kFar = 10;  // a multiple of the distance from the best loss to the 90th percentile
  constexpr std::size_t kTrialsPerOutlier = 25;
  std::ranges::sort(losses);
  const double usual = losses[(losses.size() - 1) * 9 / 10] - losses.front();
  const double bound = losses.front() + (kFar * usual);
  const auto count = static_cast<std::size_t>(losses.end() - std::ranges::upper_bound(losses, bound));
  return usual > 0 && count <= std::max<std::size_t>(losses.size() / kTrialsPerOutlier, 1) ? bound : INFINITY;
}

// The ids in `history` are indices into `trials`.
std::vector<TriedPoint> tried_points(const History& history, std::span<const Observation> trials,
                                     double outlier_bound) {
  using enum TriedPoint::Outcome;
  std::vector<TriedPoint> points;
  for (const TrialId id : history.finished()) {
    const Record& record = history[id];
    const Observation& trial = trials[static_cast<std::size_t>(id)];
    TriedPoint& point = points.emplace_back(TriedPoint{.row = record.row, .step = trial.step});
    if (trial.status == Observation::Status::kFailed || trial.losses.empty()) {
      point.outcome = kFailed;
    } else if (record.failed() || record.losses[0] > outlier_bound) {
      point.outcome = kDiverged;
    } else if (record.partial) {
      point.outcome = kStoppedEarly;
    }
  }
  return points;
}

template <typename Model>
MeanShifts mean_shifts_of(Model model) {
  return [model = std::move(model)](std::span<const double> row, std::span<const Move> moves) {
    return model.mean_shifts(row, moves);
  };
}

}  // namespace

std::vector<Importance> parameter_importance(const Space& space, std::span<const Observation> trials,
                                             std::size_t objective, std::uint64_t seed) {
  History history(space, 1, 0);
  for (TrialId id = 0; const Observation& trial : trials) {
    Observation single{.id = id++, .params = trial.params, .status = trial.status};
    if (objective < trial.losses.size()) single.losses = {trial.losses[objective]};
    if (objective == 0) single.predicted_loss = trial.predicted_loss;
    if (!single.losses.empty() || trial.status == Observation::Status::kFailed) history.record(single);
  }
  std::vector<TrialId> known = history.training_set(kMostSamples);
  std::erase_if(known, [&history](TrialId id) { return history[id].failed(); });
  const Cube& cube = history.cube();
  if (known.size() < kLeastTrialsForImportance || cube.size() == 0) return {};

  Random random(seed);
  const std::vector<double> tradeoff = draw_tradeoff(1, random);
  const double outlier_bound = lone_outlier_bound(scalar_losses(history, known, tradeoff));
  std::erase_if(known, [&](TrialId id) { return history[id].losses[0] > outlier_bound; });
  const std::vector<double> losses = scalar_losses(history, known, tradeoff);
  if (std::ranges::min(losses) == std::ranges::max(losses)) return {};

  const std::vector<Coverage> coverage = coverage_of(cube, tried_points(history, trials, outlier_bound));
  const Samples samples = samples_of(history, known, capped_distances(losses));
  const MeanShifts model = samples.size() <= kMostForProcess
                               ? mean_shifts_of(GaussianProcess(samples, GpKernel::fit(samples)))
                               : mean_shifts_of(Forest(samples, kTrees, random));
  const std::vector<double> effects = total_effects(cube, coverage, model, Random(seed, 1));
  // Parameters that were not compared stay in the total, or an unimportant one beside them would get a share of 1.
  const double total = std::accumulate(effects.begin(), effects.end(), 0.0);
  std::vector<Importance> importances;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const Space::Shares* shares = cube.shares_with(axis);
    if (shares != nullptr && shares->first != axis) continue;
    Importance& importance = importances.emplace_back(
        Importance{.name = space[cube.parameter_index(axis)].written_name(), .note = coverage[axis].note});
    if (coverage[axis].is_compared) importance.share = total > 0 ? effects[axis] / total : 0;
  }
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
