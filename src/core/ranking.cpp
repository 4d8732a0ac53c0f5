#include "core/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace trimtab {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

double loss_of(const Result& result, const Objective& objective) {
  return objective.loss_of(result.value(objective).value_or(kNaN));
}

const Win* win_of(const Trial& trial) {
  return trial.standing && trial.standing->win ? &*trial.standing->win : nullptr;
}

// The loss by which the trial ranks.
double ranking_loss(const Trial& trial, const Objective& objective, const Spec& spec) {
  const double loss = loss_of(trial.result, objective);
  const Win* win = &objective == &spec.objectives.front() ? win_of(trial) : nullptr;
  return win != nullptr ? std::min(loss, win->ranks_as) : loss;
}

double violation_of(const Constraint& constraint, const Result& result, const Spec& spec) {
  return constraint.violation(result.value(constraint, spec.objectives.front()));
}

// A scheduler with the opposite goal watches another quantity than the objective, so a trial that it stopped has no
// value of the objective.
bool is_judged_by_another_goal(const Trial& trial, const Spec& spec) {
  if (trial.state != TrialState::kStopped || trial.result.final) return false;
  const Value& goal = spec.scheduler.options["goal"];
  return !goal.is_null() && (goal == "maximize") != (spec.objectives.front().goal == Objective::Goal::kMaximize);
}

// Values are compared only within a tier, and a lower tier wins.
int tier_of(const Trial& trial, const Spec& spec) {
  constexpr int kCannotWin = 4;
  if (!can_be_best(trial, spec)) return kCannotWin;
  const bool is_cut_short = trial.state != TrialState::kSucceeded && !are_early_values_comparable(spec);
  return (is_guide(trial) ? 2 : 0) + (is_cut_short ? 1 : 0);
}

}  // namespace

Observation::Status status_of(TrialState state) {
  switch (state) {
    case TrialState::kQueued:
    case TrialState::kRunning: return Observation::Status::kPending;
    case TrialState::kPaused: return Observation::Status::kPaused;
    case TrialState::kSucceeded: return Observation::Status::kSucceeded;
    case TrialState::kStopped: return Observation::Status::kStopped;
    case TrialState::kCanceled: return Observation::Status::kCanceled;
    case TrialState::kFailed:
    case TrialState::kTimedOut: break;
  }
  return Observation::Status::kFailed;
}

std::vector<double> losses_of(const Result& result, const Spec& spec) {
  std::vector<double> losses;
  losses.reserve(spec.objectives.size());
  for (const Objective& objective : spec.objectives) losses.push_back(loss_of(result, objective));
  return losses;
}

double first_loss(const Result& result, const Spec& spec) { return loss_of(result, spec.objectives.front()); }

const Constraint* broken_constraint(const Result& result, const Spec& spec) {
  const auto broken = std::ranges::find_if(
      spec.constraints, [&](const Constraint& constraint) { return violation_of(constraint, result, spec) > 0; });
  return broken == spec.constraints.end() ? nullptr : &*broken;
}

bool is_feasible(const Trial& trial, const Spec& spec) {
  return broken_constraint(trial.result, spec) == nullptr && spec.space.broken_rule(trial.params).empty();
}

bool has_result(const Trial& trial, const Spec& spec) { return run_has_result(trial, spec); }

bool can_be_best(const Trial& trial, const Spec& spec) {
  if (spec.is_plain_step()) return trial.is_concluded();
  return has_result(trial, spec) && !lacks_runs(trial, spec) && !is_judged_by_another_goal(trial, spec) &&
         is_feasible(trial, spec) && ambiguous_objective(trial, spec) == nullptr &&
         std::ranges::none_of(spec.objectives, [&trial](const Objective& objective) {
           return std::isnan(trial.result.value(objective).value_or(kNaN));
         });
}

bool are_early_values_comparable(const Spec& spec) {
  return std::ranges::all_of(spec.objectives, [](const Objective& objective) {
    return objective.take == Objective::Take::kBest && objective.passes != Objective::Passes::kMean &&
           !objective.starts_over;
  });
}

bool is_guide(const Trial& trial) { return trial.source == TrialSource::kImported && !trial.comparable; }

const Objective* ambiguous_objective(const Trial& trial, const Spec& spec) {
  for (const Trial& run : trial.runs) {
    if (const Objective* unclear = ambiguous_objective(run, spec)) return unclear;
  }
  if (!has_result(trial, spec) || trial.attempts.empty()) return nullptr;
  const auto found = std::ranges::find_if(
      spec.objectives, [&trial](const Objective& objective) { return trial.result.is_ambiguous(objective); });
  return found == spec.objectives.end() ? nullptr : &*found;
}

std::int64_t step_shown(const Trial& trial, const Spec& spec) {
  if (trial.is_live()) return shown_run(trial, spec).result.step;
  return trial.result.step_of(spec.objectives.front().metric).value_or(trial.result.step);
}

bool ranks_before(const Trial& trial, const Trial& other, const Spec& spec) {
  if (const int tier = tier_of(trial, spec), rival = tier_of(other, spec); tier != rival) return tier < rival;
  for (const Objective& objective : spec.objectives) {
    const double loss = ranking_loss(trial, objective, spec);
    const double rival = ranking_loss(other, objective, spec);
    if (ranks_before(loss, rival)) return true;
    if (ranks_before(rival, loss)) return false;
    if ((win_of(trial) == nullptr) != (win_of(other) == nullptr)) return win_of(trial) != nullptr;
  }
  // A clone that ties at its best value inherited that value, and its donor holds the checkpoint.
  if (spec.objectives.front().take == Objective::Take::kBest && (trial.origin || other.origin))
    return std::pair(trial.origin.has_value(), trial.id) < std::pair(other.origin.has_value(), other.id);
  // At equal values, a trial that ran to its end is the safer choice.
  return std::pair(trial.state, trial.id) < std::pair(other.state, other.id);
}

bool compete_on_equal_terms(const Trial& trial, const Trial& other, const Spec& spec) {
  return tier_of(trial, spec) == tier_of(other, spec);
}

std::optional<ValueInterval> interval_of(const Trial& trial, const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const auto interval = interval_of(trial, spec);
  const auto value = trial.result.value(spec.objectives.front());
  const bool is_exact = spec.repeat.is_auto() && experiment.status().race.runs_agree && value &&
                        std::isfinite(*value) && trial.state == TrialState::kSucceeded;
  return interval || !is_exact ? interval : ValueInterval{*value, *value};
}

bool may_win(const Trial& first, const Experiment& experiment) {
  return can_be_best(first, experiment.spec()) && (!is_guide(first) || experiment.budget_used() == 0);
}

const Trial* best_trial(const Experiment& experiment) {
  const Trial* first = nullptr;
  for (const Trial& trial : experiment.trials()) {
    if (first == nullptr || ranks_before(trial, *first, experiment.spec())) first = &trial;
  }
  return first != nullptr && may_win(*first, experiment) ? first : nullptr;
}

std::vector<const Trial*> pareto_front(const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const Trial* best = best_trial(experiment);
  if (best == nullptr) return {};
  const int tier = tier_of(*best, spec);
  std::vector<std::pair<std::vector<double>, TrialId>> candidates;
  for (const Trial& trial : experiment.trials()) {
    if (tier_of(trial, spec) != tier) continue;
    candidates.emplace_back(losses_of(trial.result, spec), trial.id).first.front() =
        ranking_loss(trial, spec.objectives.front(), spec);
  }
  // In this order a trial can be dominated only by one before it.
  std::ranges::sort(candidates);
  std::vector<const std::vector<double>*> front_losses;
  std::vector<const Trial*> front;
  for (const auto& candidate : candidates) {
    const auto beats_it = [&candidate](const auto* losses) { return dominates(*losses, candidate.first); };
    if (std::ranges::any_of(front_losses, beats_it)) continue;
    front_losses.push_back(&candidate.first);
    front.push_back(&experiment.trial(candidate.second));
  }
  return front;
}

Observation observation_of(const Trial& trial, const Spec& spec) {
  Observation observation{.id = trial.id, .params = trial.params, .status = status_of(trial.state)};
  if (trial.origin) {
    observation.parent = trial.origin->parent;
    observation.replaces = trial.origin->replaces;
  }
  if (!trial.runs.empty()) observation.audience = Observation::Audience::kSearcher;
  if (trial.role) observation.audience = Observation::Audience::kScheduler;
  // The mean over a part of a list is on another scale than that over all of it, so the searcher gets an estimate.
  const bool is_partial = trial.state == TrialState::kStopped && lacks_runs(trial, spec);
  const bool is_estimated = is_partial && trial.standing &&
                            trial.standing->expected.size() == spec.objectives.size() + spec.constraints.size();
  if (is_partial && !is_estimated) observation.status = Observation::Status::kPending;
  // A pending trial's partial result is left out, so that a continued run observes what an unbroken one did.
  if (observation.status == Observation::Status::kPending) return observation;
  if (trial.state == TrialState::kTimedOut && has_result(trial, spec))
    observation.status = Observation::Status::kStopped;
  observation.step = trial.result.step_of(spec.objectives.front().metric).value_or(trial.result.step);
  if (is_judged_by_another_goal(trial, spec)) return observation;
  observation.predicted_loss = trial.predicted_loss;
  if ((has_result(trial, spec) || trial.state == TrialState::kPaused) && trial.result.value(spec.objectives.front())) {
    observation.losses = losses_of(trial.result, spec);
    if (spec.search.options.find("python") != nullptr) observation.metrics = trial.result.metrics;
    for (const Constraint& constraint : spec.constraints) {
      observation.violations.push_back(violation_of(constraint, trial.result, spec));
    }
    if (!trial.runs.empty()) observation.runs = std::max<std::int64_t>(1, std::ssize(counted_runs(trial, spec)));
  }
  if (is_estimated) {
    const auto violations = trial.standing->expected.begin() + std::ssize(spec.objectives);
    observation.losses.assign(trial.standing->expected.begin(), violations);
    observation.violations.assign(violations, trial.standing->expected.end());
    // Runs that went to their end give an estimate of the same kind as a complete trial's value.
    if (trial.runs.front().state != TrialState::kStopped) observation.status = Observation::Status::kSucceeded;
  }
  return observation;
}

}  // namespace trimtab
