#include "engine/paired_runs.h"

#include <algorithm>
#include <cmath>

#include "core/runs.h"

namespace trimtab {
namespace {

constexpr double kConfidence = 0.85;
constexpr double kConfidenceForWholeSpace = 0.999;
// The scatter of the differences is pooled over a few of the latest trials: those whose gap is most like this one's,
// since poor trials also scatter more.
constexpr TrialId kLatestTrials = 64;
constexpr std::size_t kNeighbours = 6;
// How hard each value of the list is, is taken from so many complete trials. One alone would pass on its own luck.
constexpr std::size_t kProfileTrials = 5;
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

std::vector<double> differences(std::vector<double> own, const std::vector<double>& profile) {
  for (std::size_t index = 0; index < own.size(); ++index) own[index] -= profile.at(index);
  return own;
}

// The latest other trials' values on at least two runs. The complete ones come first, the nearest to the rival ahead.
std::vector<std::vector<double>> other_trials(const Trial& trial, const Trial& rival, std::size_t quantity,
                                              const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  std::vector<std::vector<double>> others;
  for (TrialId id = std::max<TrialId>(0, experiment.next_id() - kLatestTrials); id < experiment.next_id(); ++id) {
    std::vector<double> values = by_list_value(experiment.trial(id), quantity, spec);
    if (id != trial.id && id != rival.id && values.size() > 1 && std::isfinite(mean_of(values)))
      others.push_back(std::move(values));
  }
  const double rivals = mean_of(by_list_value(rival, quantity, spec));
  std::ranges::stable_sort(others, {}, [&](const std::vector<double>& values) {
    return std::pair(values.size() < spec.repeat.values.size(), std::abs(mean_of(values) - rivals));
  });
  return others;
}

}  // namespace

PairedEstimate estimate_from_pairs(const Trial& trial, const Trial& rival, std::size_t quantity, Caution caution,
                                   const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const std::vector<std::vector<double>> others = other_trials(trial, rival, quantity, experiment);
  std::vector<double> profile = by_list_value(rival, quantity, spec);
  const std::vector<double> own_values = by_list_value(trial, quantity, spec);
  const std::vector<double> behind_rival = differences(own_values, profile);
  PairedEstimate estimate{.rival = mean_of(profile)};
  const auto complete =
      static_cast<std::size_t>(std::ranges::count(others, profile.size(), &std::vector<double>::size));
  // The first complete trials ran for want of a rival, and may be poor, so only the nearer half joins the profile.
  const std::size_t joined = std::min(kProfileTrials - 1, complete / 2);
  for (std::size_t member = 0; member < joined; ++member) {
    for (std::size_t index = 0; index < profile.size(); ++index)
      profile[index] += (others[member][index] - profile[index]) / static_cast<double>(member + 2);
  }
  const std::vector<double> own = differences(own_values, profile);
  estimate.gap = mean_of(own) + (mean_of(profile) - estimate.rival);
  if (!std::isfinite(estimate.gap)) return estimate;

  std::vector<std::pair<double, Scatter>> neighbours;
  for (std::size_t index = 0; index < others.size(); ++index) {
    const std::vector<double> theirs = differences(others[index], profile);
    Scatter scatter = Scatter::of(theirs);
    // A trial lies nearer to a profile that it is a part of.
    if (index < joined) scatter.squares *= static_cast<double>(joined + 2) / static_cast<double>(joined);
    neighbours.emplace_back(std::abs(mean_of(theirs) - mean_of(own)), scatter);
  }
  std::ranges::stable_sort(neighbours, {}, &std::pair<double, Scatter>::first);
  neighbours.resize(std::min(neighbours.size(), kNeighbours));
  Scatter scatter = Scatter::of(own);
  for (const auto& [distance, other] : neighbours) scatter += other;
  if (scatter.degrees < kLeastDegrees) return estimate;
  // The runs that were made are a part of the final mean, so the uncertainty vanishes with the last run.
  const auto made = static_cast<double>(own.size());
  const auto all = static_cast<double>(profile.size());
  const auto margin = [&](double confidence, double variance) {
    return student_t_quantile(confidence, scatter.degrees) * std::sqrt(variance * (all - made) / (made * all));
  };
  if (caution == Caution::kForSearch) {
    estimate.margin = margin(kConfidence, scatter.variance());
  } else if (own.size() > 1) {
    // A grid's points often give the very same values, which makes the others' scatter too small. So the trial's own
    // scatter counts too, and it must trail the rival itself as well as the profile.
    estimate.margin = margin(kConfidenceForWholeSpace, std::max(scatter.variance(), Scatter::of(own).variance())) +
                      std::max(0.0, estimate.gap - mean_of(behind_rival));
  }
  return estimate;
}

}  // namespace trimtab
