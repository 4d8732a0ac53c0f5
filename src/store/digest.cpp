#include "store/digest.h"

#include <cmath>

#include "core/ranking.h"

namespace trimtab {
namespace {

bool ended_without_objective(const Trial& trial, const Spec& spec) {
  if (trial.is_concluded()) return !trial.result.value(spec.objectives.front());
  const bool failed_itself = trial.state == TrialState::kFailed && !trial.attempts.empty();
  return failed_itself && trial.attempts.back().end.value_or(AttemptEnd{}).exit_code == 0;
}

Digest::Tally tally_of(const std::set<TrialId>& trials) {
  return {std::ssize(trials), trials.empty() ? 0 : *trials.begin()};
}

}  // namespace

Digester::Digester(const Experiment& experiment) : no_effect_(experiment) {
  for (const Trial& trial : experiment.trials()) tally(trial, experiment);
}

void Digester::note_change(const Trial& trial, const Experiment& experiment) {
  tally(trial, experiment);
  no_effect_.note_change(trial, experiment);
}

void Digester::tally(const Trial& trial, const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const auto file = [&trial](std::set<TrialId>& trials, bool belongs) {
    belongs ? void(trials.insert(trial.id)) : void(trials.erase(trial.id));
  };
  file(running_, trial.state == TrialState::kRunning);
  file(queued_, trial.state == TrialState::kQueued);
  file(with_remarks_, !trial.remarks.empty());
  file(without_objective_, ended_without_objective(trial, spec));
  file(with_nan_, trial.is_concluded() && std::isnan(trial.result.value(spec.objectives.front()).value_or(0)));
  if (best_ == trial.id) {  // it may be running again, which is rare
    const Trial* best = best_trial(experiment);
    best_ = best != nullptr ? std::optional(best->id) : std::nullopt;
  }
  if (!trial.is_concluded()) return;
  any_feasible_ = any_feasible_ || broken_constraint(trial.result, spec) == nullptr;
  if (best_ ? ranks_before(trial, experiment.trial(*best_), spec) : can_be_best(trial, spec)) best_ = trial.id;
}

Digest Digester::digest(const Experiment& experiment) const {
  Digest digest{.best = best_,
                .any_feasible = any_feasible_,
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
