#include "engine/finalists.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/json.h"
#include "core/ranking.h"
#include "core/runs.h"

namespace trimtab {
namespace {

std::vector<double> violations_of(const Trial& trial, const Constraint& constraint, const Spec& spec) {
  std::vector<double> violations;
  for (const Trial& run : finished_runs(trial, spec))
    violations.push_back(constraint.violation(run.result.value(constraint, spec.objectives.front())));
  return violations;
}

// The best values lie at a constraint's bound, where noise lets many a trial pass that would not on average.
void put_doubtful_last(std::vector<Finalist>& points, const Experiment& experiment) {
  // A search tries dozens of points just beyond the bound, and each has this chance to pass.
  constexpr double kChanceToPass = 0.002;
  // With fewer degrees of freedom the margin would be wider than most spaces.
  constexpr std::int64_t kLeastDegrees = 10;
  const Spec& spec = experiment.spec();
  // The runs of a list differ by their folds, which is no noise.
  if (spec.repeat.is_list()) return;
  for (const Constraint& constraint : spec.constraints) {
    Scatter noise;
    for (const Trial& trial : experiment.trials()) {
      const Scatter own = trial.runs.size() > 1 ? Scatter::of(violations_of(trial, constraint, spec)) : Scatter();
      if (std::isfinite(own.squares)) noise += own;
    }
    if (noise.squares == 0) continue;
    const double errors = student_t_quantile(1 - kChanceToPass, std::max(noise.degrees, kLeastDegrees));
    for (Finalist& point : points) {
      const std::vector<double> violations = violations_of(experiment.trial(point.trial), constraint, spec);
      const double margin = errors * std::sqrt(noise.variance() / static_cast<double>(violations.size()));
      point.is_doubtful = point.is_doubtful || !(mean_of(violations) + margin <= 0);
    }
  }
  std::ranges::stable_partition(points, [](const Finalist& point) { return !point.is_doubtful; });
}

}  // namespace

std::vector<Finalist> points_by_mean(const Experiment& experiment, const std::string& ignored) {
  const Spec& spec = experiment.spec();
  const Objective& objective = spec.objectives.front();
  const Trial* best = best_trial(experiment);
  if (best == nullptr) return {};
  std::vector<Finalist> points;
  std::unordered_map<std::string, std::size_t> by_params;
  std::set<std::pair<TrialId, double>> unseeded;
  for (const Trial& trial : experiment.trials()) {
    if (!compete_on_equal_terms(trial, *best, spec)) continue;
    Value params = trial.params.members();
    params.erase(ignored);
    std::ranges::sort(params.as_map(), {}, &Member::key);
    const auto [entry, is_new] = by_params.try_emplace(to_json(params), points.size());
    Finalist& point = is_new ? points.emplace_back(Finalist{.trial = trial.id}) : points[entry->second];
    point.trials.push_back(trial.id);
    // A program that fixes its seed repeats its result until it is given another seed, and that is one measurement.
    RunList runs = finished_runs(trial, spec);
    std::erase_if(runs, [&](const Trial& run) {
      if (ignored.empty() || params_of_run(run).find(ignored) != nullptr || spec.repeat.is_list()) return false;
      return !unseeded.emplace(point.trial, first_loss(run.result, spec)).second;
    });
    for (const double value : measurements(runs, objective)) point.losses.push_back(objective.loss_of(value));
  }
  for (Finalist& point : points) point.mean = mean_of(point.losses);
  std::ranges::stable_sort(
      points, [](const Finalist& one, const Finalist& other) { return ranks_before(one.mean, other.mean); });
  put_doubtful_last(points, experiment);
  return points;
}

std::vector<Finalist> only_of(std::vector<Finalist> points, std::span<const TrialId> trials) {
  std::erase_if(points, [trials](const Finalist& point) { return std::ranges::count(trials, point.trial) == 0; });
  return points;
}

Scatter pooled_scatter(std::span<const Finalist> points) {
  Scatter scatter;
  for (const Finalist& point : points) {
    if (std::isfinite(point.mean)) scatter += Scatter::of(point.losses);
  }
  return scatter;
}

bool has_coarse_values(std::span<const Finalist> points) {
  return std::ranges::adjacent_find(points, {}, &Finalist::mean) != points.end();
}

}  // namespace trimtab
