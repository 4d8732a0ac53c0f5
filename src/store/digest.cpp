#include "store/digest.h"

#include <cmath>

#include "core/ranking.h"
#include "core/runs.h"

namespace trimtab {
namespace {

bool ended_without_objective(const Trial& trial, const Spec& spec) {
  if (spec.lacks_objective()) return false;
  if (!trial.attempts.empty() && !trial.attempts.back().pruned.empty()) return false;
  if (trial.is_concluded()) return !trial.result.value(spec.objectives.front());
  const bool failed_itself = trial.state == TrialState::kFailed && !trial.attempts.empty();
  return failed_itself && trial.attempts.back().end.value_or(AttemptEnd{}).exit_code == 0;
}

Digest::Tally tally_of(const std::set<TrialId>& trials) {
  return {std::ssize(trials), trials.empty() ? 0 : *trials.begin()};
}

}  // namespace

void Digester::Count::set(TrialId id, bool has_it) {
  const auto index = static_cast<std::size_t>(id);
  if (index >= by_id_.size()) by_id_.resize(index + 1);
  count_ += static_cast<int>(has_it) - static_cast<int>(by_id_[index]);
  by_id_[index] = has_it;
}

Digester::Digester(const Experiment& experiment) : no_effect_(experiment) {
  for (const Trial& trial : experiment.trials()) tally(trial, experiment);
}

void Digester::note_change(const Trial& trial, const Experiment& experiment) {
  tally(trial, experiment);
  no_effect_.note_change(trial, experiment);
}

void Digester::tally(const Trial& trial, const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const auto set_member = [&trial](std::set<TrialId>& trials, bool belongs) {
    belongs ? void(trials.insert(trial.id)) : void(trials.erase(trial.id));
  };
  for (const Trial& run : runs_of(trial)) {
    run.state == TrialState::kRunning ? void(running_.insert(run.id)) : void(running_.erase(run.id));
    run.state == TrialState::kQueued ? void(queued_.insert(run.id)) : void(queued_.erase(run.id));
  }
  if (trial.source == TrialSource::kDefaults) defaults_ = std::max(trial.id, defaults_.value_or(0));
  set_member(with_remarks_, !trial.remarks.empty());
  set_member(without_objective_, ended_without_objective(shown_run(trial, spec), spec));
  set_member(ambiguous_, ambiguous_objective(trial, spec) != nullptr);
  set_member(with_nan_, has_result(trial, spec) && std::isnan(trial.result.value(spec.objectives.front()).value_or(0)));
  if (best_ == trial.id) {  // the best trial may be running again, so look for the best anew
    for (const Trial& other : experiment.trials()) {
      if (ranks_before(other, experiment.trial(*best_), spec)) best_ = other.id;
    }
  }
  const bool is_ranked = has_result(trial, spec);
  ResultCounts& counts = is_guide(trial) ? guides_ : competitors_;
  counts.result.set(trial.id, is_ranked);
  counts.feasible.set(trial.id, is_ranked && is_feasible(trial, spec));
  if (is_ranked && (!best_ || ranks_before(trial, experiment.trial(*best_), spec))) best_ = trial.id;
}

Digest Digester::digest(const Experiment& experiment) const {
  const bool guides_compete = experiment.budget_used() == 0;
  Digest digest{.best = best_ && may_win(experiment.trial(*best_), experiment) ? best_ : std::nullopt,
                .defaults = defaults_,
                .live_runs = std::ssize(running_) + std::ssize(queued_),
                .runs_used = experiment.runs_used(),
                .any_result = competitors_.result.any() || (guides_compete && guides_.result.any()),
                .any_feasible = competitors_.feasible.any() || (guides_compete && guides_.feasible.any()),
                .ambiguous = tally_of(ambiguous_),
                .without_objective = tally_of(without_objective_),
                .with_nan = tally_of(with_nan_),
                .with_remarks = tally_of(with_remarks_),
                .no_effect = no_effect_.findings()};
  for (std::size_t state = 0; state < kTrialStateNames.size(); ++state)
    digest.by_state.push_back(experiment.count(static_cast<TrialState>(state)));
  for (const std::set<TrialId>* trials : {&running_, &queued_}) {
    for (auto id = trials->begin(); id != trials->end() && digest.live.size() < Digest::kMostLive; ++id)
      digest.live.push_back(*id);
  }
  return digest;
}

}  // namespace trimtab
