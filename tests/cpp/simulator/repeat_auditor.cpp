#include "simulator/repeat_auditor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ranking.h"
#include "core/runs.h"
#include "simulator/check.h"

namespace trimtab::simulator {
namespace {

bool has_won(const Trial& trial) { return trial.standing && trial.standing->win; }

bool is_of_race(const Trial& run) { return run.role && run.role->round > 0; }

// A race's run counts if all runs of its round went as far as the trial's first.
RunList whole_runs(const Trial& trial, const Spec& spec) {
  const auto spoils_round = [&](const Trial& run) {
    return !has_result(run, spec) || (run.state != TrialState::kSucceeded && run.state != trial.runs.front().state);
  };
  RunList runs;
  for (const Trial& run : trial.runs) {
    const auto spoils_it = [&](const Trial& other) {
      return other.role->round == run.role->round && spoils_round(other);
    };
    if (is_of_race(run) ? std::ranges::none_of(trial.runs, spoils_it) : has_result(run, spec)) runs.emplace_back(run);
  }
  if (std::ranges::any_of(runs, is_of_race))
    std::erase_if(runs, [](const Trial& run) { return run.state == TrialState::kStopped; });
  return runs;
}

void check_has_every_value(const Trial& trial, const Spec& spec) {
  for (const Value& value : spec.repeat.values) {
    const auto ran_it = [&](const Trial& run) {
      return !is_of_race(run) && run.role->params[spec.repeat.name] == value && has_result(run, spec) &&
             run.state != TrialState::kStopped;
    };
    check(std::ranges::count_if(trial.runs, ran_it) == 1, "the best trial has run every value once");
  }
}

}  // namespace

void RepeatAuditor::before(const Event& event, const Experiment& experiment) {
  if (const auto* role = std::get_if<RunRole>(&event.body); role != nullptr && !experiment.has_run(event.trial))
    check_new_run(event.trial, *role, experiment);
  const auto* halt = std::get_if<Halt>(&event.body);
  if (halt != nullptr && halt->then == TrialState::kCanceled) canceled_.insert(trial_of(event.trial));
  if (const auto* changed = std::get_if<StateChanged>(&event.body)) {
    if (changed->state == TrialState::kCanceled) beyond_limit_.erase(event.trial);
    // A trial that is retried has a new claim.
    if (!experiment.run(event.trial).is_live()) {
      canceled_.erase(trial_of(event.trial));
      beaten_.erase(trial_of(event.trial));
    }
  }
  if (std::holds_alternative<Configured>(event.body)) canceled_.clear();
  if (std::holds_alternative<AttemptStarted>(event.body) && experiment.spec().repeat.is_list()) {
    check(is_of_race(experiment.run(event.trial)) || !canceled_.contains(trial_of(event.trial)),
          "a canceled trial starts no further run:", id_in_words(event.trial));
  }
}

void RepeatAuditor::check_new_run(TrialId id, const RunRole& role, const Experiment& experiment) {
  const Race& race = experiment.status().race;
  const bool is_racing = role.round > 0 && race.stage != Race::Stage::kOver;
  check(!is_racing || experiment.runs_used() < race.runs_limit, "a race keeps to its runs");
  if (!(is_racing && race.is_requested) && experiment.runs_used() >= experiment.spec().limits.runs.value_or(INT64_MAX))
    beyond_limit_.insert(id);
  const auto is_same = [&role](const Trial& run) {
    return run.role->params == role.params && (run.role->round == role.round || role.params["seed"].is_int());
  };
  check(std::ranges::none_of(experiment.trial(trial_of(id)).runs, is_same), "no run is made twice:", id_in_words(id));
}

void RepeatAuditor::after(const Event& event, const Experiment& experiment) {
  if (std::holds_alternative<StateChanged>(event.body) || std::holds_alternative<Standing>(event.body)) {
    changed_.insert(trial_of(event.trial));
    const Trial& run = experiment.run(event.trial);
    if (run.state == TrialState::kSucceeded && run.latest_checkpoint() != nullptr) with_checkpoint_.insert(run.id);
  }
  const auto* race = std::get_if<Race>(&event.body);
  if (race == nullptr || race->stage != Race::Stage::kConfirming) return;
  const Trial& winner = experiment.trial(race->finalists.front());
  runs_when_chosen_[winner.id] = std::ssize(runs_of(winner));
  beaten_.clear();
  for (const Trial& trial : experiment.trials()) {
    if (trial.id != winner.id && compete_on_equal_terms(trial, winner, experiment.spec())) beaten_.insert(trial.id);
  }
}

void RepeatAuditor::check_committed(const Experiment& experiment) {
  check(beyond_limit_.empty(), "limits.runs is kept by further runs");
  if (changed_.empty()) return;
  const Spec& spec = experiment.spec();
  for (const TrialId id : std::exchange(changed_, {})) check_value(experiment.trial(id), spec);
  check(std::ranges::count_if(experiment.trials(), has_won) <= 1, "there is one winner");
  if (const Trial* best = best_trial(experiment)) check_has_every_value(*best, spec);
  check_winner(experiment);
}

void RepeatAuditor::check_value(const Trial& trial, const Spec& spec) const {
  RunList runs = whole_runs(trial, spec);
  if (runs.empty()) return;
  if (has_won(trial)) {
    const auto has_chosen = [&](const Trial& run) { return run_number(run.id) < runs_when_chosen_.at(trial.id); };
    if (!std::ranges::all_of(runs, has_chosen)) std::erase_if(runs, has_chosen);
  }
  const Objective& objective = spec.objectives.front();
  double mean = 0;
  for (const Trial& run : runs) mean += run.result.value(objective).value_or(NAN) / static_cast<double>(runs.size());
  const double value = trial.result.value(objective).value_or(NAN);
  check(std::isnan(mean) ? std::isnan(value) : std::abs(value - mean) < 1e-9,
        "a value is the mean of the counted runs, and a winner's of those that did not choose it:",
        id_in_words(trial.id));
}

void RepeatAuditor::check_winner(const Experiment& experiment) const {
  const Spec& spec = experiment.spec();
  const Race& race = experiment.status().race;
  if (race.is_blank() || race.stage != Race::Stage::kOver) return;
  const Trial& winner = experiment.trial(race.finalists.front());
  if (!has_won(winner) || !can_be_best(winner, spec) || race.runs_agree || race.has_failed) return;
  for (const TrialId id : beaten_) {
    const Trial& other = experiment.trial(id);
    check(!compete_on_equal_terms(other, winner, spec) || ranks_before(winner, other, spec),
          "the winner ranks before the trials that it beat:", id_in_words(id));
  }
}

void RepeatAuditor::check_finished(const Experiment& experiment) const {
  const Spec& spec = experiment.spec();
  const Race& race = experiment.status().race;
  check(race.stage == Race::Stage::kOver, "a race always ends");
  const bool has_runs_left = experiment.runs_used() < spec.limits.runs.value_or(INT64_MAX);
  check(!has_runs_left || std::ranges::none_of(experiment.trials(), &Trial::is_live), "no trial's runs are lost");
  const Trial* best = best_trial(experiment);
  if (best == nullptr) return;
  check(!spec.repeat.is_auto() || !has_runs_left || race.runs_agree || best->id < race.next_trial,
        "under `auto` the best trial has been in a race");
  if (!has_won(*best)) return;
  const RunList runs = whole_runs(*best, spec);
  const auto is_later = [&](const Trial& run) { return run_number(run.id) >= runs_when_chosen_.at(best->id); };
  check(std::ranges::any_of(runs, is_later) || best->reason.find("did not choose it") == std::string::npos,
        "a value that chose the winner is not passed off as another");
  const auto had_checkpoint = [&](const Trial& run) { return is_later(run) && with_checkpoint_.contains(run.id); };
  check(std::ranges::none_of(runs, had_checkpoint) || shown_run(*best, spec).latest_checkpoint() != nullptr,
        "the winner's shown run keeps its checkpoint");
}

}  // namespace trimtab::simulator
