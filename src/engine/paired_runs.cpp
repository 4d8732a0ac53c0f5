#include "engine/paired_runs.h"

#include <algorithm>
#include <cmath>

#include "core/runs.h"

namespace trimtab {
namespace {

constexpr double kConfidence = 0.8;
// The scatter of the differences is pooled over a few of the latest trials: those whose gap is most like this one's,
// since poor trials also scatter more.
constexpr TrialId kLatestTrials = 64;
constexpr std::size_t kNeighbours = 6;
constexpr std::int64_t kLeastDegrees = 3;

double quantity_of(const Trial& run, std::size_t quantity, const Spec& spec) {
  if (quantity >= spec.objectives.size()) {
    const Constraint& constraint = spec.constraints[quantity - spec.objectives.size()];
    return constraint.violation(run.result.value(constraint, spec.objectives.front()));
  }
  if (quantity == 0 && run.state == TrialState::kStopped && run.predicted_loss) return *run.predicted_loss;
  const Objective& objective = spec.objectives[quantity];
  return objective.loss_of(run.result.value(objective).value_or(NAN));
}

// The quantity for each of the trial's first runs, up to the first without a result.
std::vector<double> by_list_value(const Trial& trial, std::size_t quantity, const Spec& spec) {
  std::vector<double> values;
  for (const Trial& run : trial.runs) {
    if (!run_has_result(run, spec) || values.size() == spec.repeat.values.size()) break;
    values.push_back(quantity_of(run, quantity, spec));
  }
  return values;
}

std::vector<double> differences(std::vector<double> own, const std::vector<double>& rival) {
  for (std::size_t index = 0; index < own.size(); ++index) own[index] -= rival.at(index);
  return own;
}

}  // namespace

PairedEstimate estimate_from_pairs(const Trial& trial, const Trial& rival, std::size_t quantity,
                                   const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const std::vector<double> rivals = by_list_value(rival, quantity, spec);
  const std::vector<double> own = differences(by_list_value(trial, quantity, spec), rivals);
  PairedEstimate estimate{.rival = mean_of(rivals), .gap = mean_of(own)};
  if (!std::isfinite(estimate.gap)) return estimate;

  std::vector<std::pair<double, Scatter>> neighbours;
  for (TrialId id = std::max<TrialId>(0, experiment.next_id() - kLatestTrials); id < experiment.next_id(); ++id) {
    if (id == trial.id || id == rival.id) continue;
    const std::vector<double> others = differences(by_list_value(experiment.trial(id), quantity, spec), rivals);
    if (others.size() > 1 && std::isfinite(mean_of(others)))
      neighbours.emplace_back(std::abs(mean_of(others) - estimate.gap), Scatter::of(others));
  }
  std::ranges::stable_sort(neighbours, {}, &std::pair<double, Scatter>::first);
  neighbours.resize(std::min(neighbours.size(), kNeighbours));
  Scatter scatter = Scatter::of(own);
  for (const auto& [distance, other] : neighbours) scatter += other;
  if (scatter.degrees < kLeastDegrees) return estimate;
  // The runs that were made are a part of the final mean, so the uncertainty vanishes with the last run.
  const auto made = static_cast<double>(own.size());
  const auto all = static_cast<double>(rivals.size());
  estimate.margin =
      student_t_quantile(kConfidence, scatter.degrees) * std::sqrt(scatter.variance() * (all - made) / (made * all));
  return estimate;
}

}  // namespace trimtab
