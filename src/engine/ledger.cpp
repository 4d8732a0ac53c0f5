#include "engine/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/ranking.h"

namespace trimtab {
namespace {

// The latest checkpoint that would survive the loss of the trial's host.
const Checkpoint* latest_collected(const Trial& trial) {
  const auto found = std::find_if(trial.checkpoints.rbegin(), trial.checkpoints.rend(),
                                  [](const Checkpoint& one) { return !one.surplus && !one.uncollected; });
  return found == trial.checkpoints.rend() ? nullptr : &*found;
}

// Once a worker is spawned, it has a private copy of the checkpoint.
bool is_being_restored(const Trial& trial, const CheckpointId& id) {
  const Attempt* attempt = trial.open_attempt();
  return attempt != nullptr && attempt->is_loading(id);
}

// Whether a clone still needs its donor's checkpoint. Failed and canceled clones do, because `retry` can bring them
// back.
bool needs_origin(const Trial& trial) {
  if (!trial.origin || trial.is_concluded()) return false;
  return latest_collected(trial) == nullptr || is_being_restored(trial, trial.origin->checkpoint);
}

// A checkpoint at the first step of a further pass belongs to that pass, though Series::passes does not count it yet.
std::int64_t pass_of(const Checkpoint& checkpoint, const Objective& objective) {
  const Series* series = checkpoint.result.series_of(objective.metric);
  return series == nullptr ? 0 : series->passes + (series->went_back_from ? 1 : 0);
}

// Under `take: last`, the checkpoint from the step of the trial's value. It is not the latest if training went on.
const Checkpoint* scoring_checkpoint(const Trial& trial, const Spec& spec) {
  const Objective& objective = spec.objectives.front();
  if (spec.checkpoints.by_objective || objective.take != Objective::Take::kLast) return nullptr;
  const auto step = trial.result.step_of(objective.metric);
  const auto found = std::find_if(trial.checkpoints.rbegin(), trial.checkpoints.rend(),
                                  [step](const Checkpoint& one) { return !one.surplus && one.step == step; });
  return found == trial.checkpoints.rend() ? nullptr : &*found;
}

}  // namespace

CheckpointLedger::CheckpointLedger(const Experiment& experiment, bool clones)
    : experiment_(&experiment), clones_(clones) {
  for (const Trial& trial : experiment.runs()) index(trial);
}

void CheckpointLedger::index(const Trial& trial) {
  if (needs_origin(trial)) {
    clones_to_start_[trial.origin->checkpoint].insert(trial.id);
  } else if (trial.origin) {
    const auto entry = clones_to_start_.find(trial.origin->checkpoint);
    if (entry != clones_to_start_.end() && entry->second.erase(trial.id) > 0 && entry->second.empty()) {
      clones_to_start_.erase(entry);
    }
  }
  if (!trial.is_live() && (!trial.checkpoints.empty() || trial.has_files)) {
    ended_with_data_[trial_of(trial.id)].insert(trial.id);
  } else if (const auto runs = ended_with_data_.find(trial_of(trial.id)); runs != ended_with_data_.end()) {
    runs->second.erase(trial.id);
    if (runs->second.empty()) ended_with_data_.erase(runs);
  }
}

std::vector<TrialId> CheckpointLedger::note_change(const Trial& trial) {
  index(trial);
  std::vector<TrialId> affected;
  if (!trial.checkpoints.empty()) affected.push_back(trial.id);
  if (trial.origin) affected.push_back(trial.origin->parent);
  // A trial has no rank until its last run has ended.
  if (experiment_->spec().checkpoints.keep_trials && !experiment_->trial(trial_of(trial.id)).is_live() &&
      (trial.role ? !trial.is_live() : ended_with_data_.contains(trial.id))) {
    for (const auto& [owner, runs] : ended_with_data_) affected.insert(affected.end(), runs.begin(), runs.end());
  }
  return affected;
}

// Both checkpoints lie in one trial's vector, so the one at the higher address is the later.
bool CheckpointLedger::is_preferred(const Checkpoint& checkpoint, const Checkpoint& other) const {
  if (checkpoint.surplus != other.surplus) return other.surplus;
  const Spec& spec = experiment_->spec();
  if (spec.checkpoints.by_objective) {
    const Objective& objective = spec.objectives.front();
    const auto value = checkpoint.value(objective.metric);
    const auto rival = other.value(objective.metric);
    if (value.has_value() != rival.has_value()) return value.has_value();
    if (const auto pass = pass_of(checkpoint, objective), other_pass = pass_of(other, objective); pass != other_pass)
      return pass > other_pass;
    const double loss = objective.loss_of(value.value_or(0));
    const double rival_loss = objective.loss_of(rival.value_or(0));
    if (ranks_before(loss, rival_loss) || ranks_before(rival_loss, loss)) return ranks_before(loss, rival_loss);
  }
  return &checkpoint > &other;
}

bool CheckpointLedger::is_among_kept_trials(const Trial& trial) const {
  const auto& limit = experiment_->spec().checkpoints.keep_trials;
  if (!limit || trial.is_live()) return true;
  const Trial& owner = experiment_->trial(trial_of(trial.id));
  const Race& race = experiment_->status().race;
  if (owner.is_live() || (race.stage != Race::Stage::kOver && std::ranges::count(race.finalists, owner.id) > 0))
    return true;
  const auto is_better = [&](const auto& entry) {
    return ranks_before(experiment_->trial(entry.first), owner, experiment_->spec());
  };
  return std::ranges::count_if(ended_with_data_, is_better) < *limit;
}

bool CheckpointLedger::may_donate(const Trial& trial) const {
  if (!clones_ || trial.is_live()) return clones_;
  const bool population_lives = experiment_->status().state != RunState::kFinished ||
                                experiment_->count(TrialState::kQueued) + experiment_->count(TrialState::kPaused) > 0;
  return trial.state == TrialState::kSucceeded && population_lives;
}

std::vector<std::string> CheckpointLedger::holders(const Trial& trial, const Checkpoint& checkpoint) const {
  std::vector<std::string> holders;
  const CheckpointPolicy& policy = experiment_->spec().checkpoints;
  // A checkpoint becomes surplus when its trial is stopped at an earlier step. A clone may still hold it; see below.
  if (!checkpoint.surplus && is_among_kept_trials(trial)) {
    if (!trial.is_concluded() && &checkpoint == trial.latest_checkpoint()) {
      holders.push_back(
          fmt::format("trial {} {} from it", id_in_words(trial.id), trial.is_live() ? "continues" : "can be retried"));
    } else if (trial.is_live() && &checkpoint == latest_collected(trial)) {
      holders.push_back(fmt::format("trial {} continues from it if its host is lost", id_in_words(trial.id)));
    }
    const auto beats_it = [&](const Checkpoint& other) {
      return (checkpoint.uncollected || !other.uncollected) && is_preferred(other, checkpoint);
    };
    if (std::ssize(trial.checkpoints) <= policy.keep ||
        std::ranges::count_if(trial.checkpoints, beats_it) < policy.keep) {
      const std::string which = policy.keep == 1 ? "the" : fmt::format("among the {}", policy.keep);
      holders.push_back(fmt::format("checkpoints.keep: {} {} of trial {}", which,
                                    policy.by_objective ? "best" : "latest", id_in_words(trial.id)));
    } else if (&checkpoint == scoring_checkpoint(trial, experiment_->spec())) {
      holders.push_back(fmt::format("trial {} has its value from this step", id_in_words(trial.id)));
    }
  }
  if (trial.judged && checkpoint.step <= trial.judged->step && trial.result.step > trial.judged->step)
    holders.push_back(
        fmt::format("trial {} goes back to it if the scheduler's stop takes effect", id_in_words(trial.id)));
  if (is_being_restored(trial, checkpoint.id))
    holders.push_back(fmt::format("trial {} is loading it", id_in_words(trial.id)));
  if (!checkpoint.surplus && may_donate(trial) && checkpoint.step == trial.result.decision_step) {
    holders.emplace_back("the scheduler may clone it");
  }
  if (const auto waiting = clones_to_start_.find(checkpoint.id); waiting != clones_to_start_.end()) {
    for (const TrialId clone : waiting->second) holders.push_back(fmt::format("trial {} starts from it", clone));
  }
  return holders;
}

std::vector<const Checkpoint*> CheckpointLedger::unheld(const Trial& trial) const {
  std::vector<const Checkpoint*> candidates;
  candidates.reserve(trial.checkpoints.size());
  for (const Checkpoint& checkpoint : trial.checkpoints) candidates.push_back(&checkpoint);
  // The policy certainly holds its first choices, so `holders` is asked only about the rest.
  if (!candidates.empty() && is_among_kept_trials(trial)) {
    const auto chosen = candidates.begin() + std::min(experiment_->spec().checkpoints.keep, std::ssize(candidates));
    std::nth_element(candidates.begin(), chosen, candidates.end(),
                     [this](const Checkpoint* left, const Checkpoint* right) { return is_preferred(*left, *right); });
    candidates.erase(std::remove_if(candidates.begin(), chosen, [](const Checkpoint* one) { return !one->surplus; }),
                     chosen);
  }
  std::erase_if(candidates, [&](const Checkpoint* checkpoint) { return !holders(trial, *checkpoint).empty(); });
  return candidates;
}

const Checkpoint* CheckpointLedger::primary_checkpoint(const Trial& trial) const {
  if (const Checkpoint* scoring = scoring_checkpoint(trial, experiment_->spec())) return scoring;
  const auto first = std::ranges::min_element(
      trial.checkpoints, [this](const Checkpoint& left, const Checkpoint& right) { return is_preferred(left, right); });
  return first == trial.checkpoints.end() || first->surplus ? nullptr : &*first;
}

}  // namespace trimtab
