#include "engine/goals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/ranking.h"

namespace trimtab {
namespace {

// A race's winner is measured on few runs, and each race is a new chance to be lucky. So its whole interval counts.
double assured_loss(const Trial& trial, const Experiment& experiment) {
  const Objective& objective = experiment.spec().objectives.front();
  const auto interval = trial.standing && trial.standing->win ? interval_of(trial, experiment) : std::nullopt;
  return interval ? std::max(objective.loss_of(interval->low), objective.loss_of(interval->high))
                  : first_loss(trial.result, experiment.spec());
}

}  // namespace

Goals::Goals(const Experiment& experiment) : experiment_(&experiment) {
  RunList trials(experiment.trials().begin(), experiment.trials().end());
  if (experiment.spec().limits.patience)
    std::ranges::stable_sort(trials, {}, [](const Trial& trial) { return trial.since; });
  for (const Trial& trial : trials) note_change(trial);
}

void Goals::note_change(const Trial& trial) {
  const Spec& spec = experiment_->spec();
  if (!spec.limits.target && !spec.limits.patience && !spec.repeat.is_auto()) return;
  const auto consider = [&](const Trial& other) {
    if (can_be_best(other, spec) && (first_ == nullptr || ranks_before(other, *first_, spec))) first_ = &other;
  };
  // Further runs can make the first trial worse.
  if (first_ == &trial) {
    first_ = nullptr;
    std::ranges::for_each(experiment_->trials(), consider);
  }
  consider(trial);
  const bool counts = !trial.is_live() && trial.state != TrialState::kCanceled && !is_guide(trial);
  if (spec.limits.patience && counts && (!ended_.contains(trial.id))) note_end(trial);
  if (trial.is_live()) ended_.erase(trial.id);
}

// A hundredth of the way from the usual result to this one, and more than rounding.
double Goals::least_gain(std::size_t objective, double loss) const {
  std::vector<double> losses;
  losses.reserve(latest_.size());
  for (const std::vector<double>& one : latest_) losses.push_back(one[objective]);
  const auto median = losses.begin() + (std::ssize(losses) / 2);
  std::ranges::nth_element(losses, median);
  const double least = std::max(0.01 * (*median - loss), 1e-6 * std::abs(loss));
  return std::isfinite(least) ? least : 0;
}

void Goals::note_end(const Trial& trial) {
  constexpr std::size_t kLatestResults = 100;
  const Spec& spec = experiment_->spec();
  ended_.insert(trial.id);
  // Patience begins with the first result, and what was imported or cloned spends none.
  if (!gains_.empty() && trial.source != TrialSource::kImported && trial.source != TrialSource::kClone) ++without_gain_;
  if (!can_be_best(trial, spec) || (trial.state != first_->state && !are_early_values_comparable(spec))) return;
  const std::vector<double> losses = losses_of(trial.result, spec);
  latest_.push_back(losses);
  if (latest_.size() > kLatestResults) latest_.pop_front();
  std::vector<double> to_beat = losses;
  for (std::size_t index = 0; index < losses.size(); ++index) to_beat[index] += least_gain(index, losses[index]);
  const auto matches_it = [&to_beat](const std::vector<double>& earlier) {
    return std::ranges::equal(earlier, to_beat, std::less_equal());
  };
  if (std::ranges::any_of(gains_, matches_it)) return;
  std::erase_if(gains_, [&losses](const std::vector<double>& earlier) { return dominates(losses, earlier); });
  gains_.push_back(losses);
  without_gain_ = 0;
  last_gain_ = trial.id;
}

bool Goals::has_best() const { return first_ != nullptr && !is_guide(*first_); }

std::optional<std::string> Goals::end_reason() const {
  const Spec& spec = experiment_->spec();
  const Objective& objective = spec.objectives.front();
  const auto& target = spec.limits.target;
  // Once a race has missed the target, a single lucky run starts the next only after the search has doubled.
  const Race& race = experiment_->status().race;
  const bool may_be_luck = spec.repeat.is_auto() && !race.is_blank() && !race.runs_agree && has_best() &&
                           !(first_->standing && first_->standing->win) && experiment_->next_id() < 2 * race.next_trial;
  if (target && has_best() && !may_be_luck &&
      (first_->state == TrialState::kSucceeded || are_early_values_comparable(spec)) &&
      assured_loss(*first_, *experiment_) <= objective.loss_of(*target)) {
    return fmt::format("limits.target ({}) is reached, by trial {} with {}={}", format_number(*target), first_->id,
                       objective.metric, format_number(objective.value_of(first_loss(first_->result, spec))));
  }
  if (const auto& patience = spec.limits.patience; patience && without_gain_ >= *patience)
    return fmt::format("limits.patience ({}) is reached: there was no real gain since trial {}", *patience, last_gain_);
  return std::nullopt;
}

}  // namespace trimtab
