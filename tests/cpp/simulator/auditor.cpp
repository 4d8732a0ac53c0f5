#include "simulator/auditor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/json.h"
#include "core/ranking.h"
#include "core/runs.h"
#include "engine/gang.h"
#include "simulator/check.h"
#include "store/stored_form.h"

namespace trimtab::simulator {
namespace {

void check_same(const Experiment& read, const Experiment& expected) {
  check(read.is_configured() == expected.is_configured(), "the configuration is stored");
  check(stored_form(read.status()) == stored_form(expected.status()), "the status reads back");
  check(read.next_id() == expected.next_id(), "every trial reads back");
  check(read.runs_used() == expected.runs_used(), "every run reads back");
  for (const Trial& trial : expected.trials()) {
    check(to_json(stored_form(read.trial(trial.id))) == to_json(stored_form(trial)),
          "a trial reads back:", std::to_string(trial.id));
    for (const Trial& run : trial.runs)
      check(to_json(stored_form(read.run(run.id))) == to_json(stored_form(run)),
            "a run reads back:", id_in_words(run.id));
  }
}

bool runs_on(const Trial& trial, const HostId& host) {
  const Attempt* attempt = trial.open_attempt();
  return attempt != nullptr && std::ranges::count(ranks_by_host(*attempt), host, &HostRanks::host) > 0;
}

}  // namespace

void Auditor::stored(std::span<const Event> events) {
  for (const Event& event : events) {
    check_event(event);
    repeats_.before(event, experiment_);
    experiment_.apply(event);
    check_judged_value(event);
    repeats_.after(event, experiment_);
    most_slots_ = std::max(most_slots_, experiment_.spec().limits.concurrency.value_or(1));
  }
  if (!events.empty()) repeats_.check_committed(experiment_);
}

// Trials that were started under a wider limit may still run.
void Auditor::go_back_to(const Auditor& earlier) {
  const std::int64_t most_slots = most_slots_;
  *this = earlier;
  most_slots_ = most_slots;
  has_gone_back_ = true;
}

void Auditor::check_event(const Event& event) {
  if (event.trial == kNoTrial || std::holds_alternative<RunRole>(event.body)) return;
  const Limits& limits = experiment_.spec().limits;
  if (const auto* created = std::get_if<TrialCreated>(&event.body)) {
    const bool is_suggested = created->source != TrialSource::kManual && created->source != TrialSource::kClone;
    check(!is_suggested || experiment_.budget_used() < limits.trials.value_or(INT64_MAX), "limits.trials is kept");
    check(!is_suggested || experiment_.runs_used() < limits.runs.value_or(INT64_MAX), "limits.runs is kept");
    check(created->source != TrialSource::kDefaults || experiment_.count(TrialSource::kDefaults) == 0,
          "the defaults run once");
    const auto same = [created](const Trial& trial) { return trial.params == created->params; };
    const bool is_before_space = experiment_.spec().learns_space && created->params.members().empty();
    check(
        created->source != TrialSource::kSearch || is_before_space || std::ranges::none_of(experiment_.trials(), same),
        "no duplicates");
    return;
  }
  const Trial& trial = experiment_.run(event.trial);
  if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
    std::vector<Placement> by_rank = started->peers;
    by_rank.push_back(started->placement);
    check(std::ssize(by_rank) == experiment_.spec().workers.of(trial.params), "a gang is placed whole");
    for (const Placement& placement : by_rank) {
      const auto is_there = [&placement](const Trial& other) { return runs_on(other, placement.host); };
      const bool has_one_slot = placement.host == "a" || placement.executor == "jobs";
      check(!has_one_slot || std::ranges::none_of(experiment_.runs(), is_there), "a host's slots are kept");
      check(placement.executor == started->placement.executor, "a gang stays within one executor");
    }
    check(experiment_.count_runs(TrialState::kRunning) < limits.concurrency, "limits.concurrency is kept");
    check(failures_in_a_row_[trial.id] <= limits.retries, "limits.retries is kept");
  } else if (const auto* declared = std::get_if<Declaration>(&event.body)) {
    const Trial& first = experiment_.run(trial_of(trial.id));
    check(first.ranges.is_null() || first.params == declared->params, "every run of a trial gets the same values");
    check(trial.offer["x"].is_null() || trial.offer["x"]["value"] == declared->params["x"], "the offer is taken");
  } else if (const auto* report = std::get_if<Reported>(&event.body)) {
    const std::int64_t serial = report->metrics["serial"].as_int();
    check(trial.open_attempt() != nullptr && report->attempt == trial.key().attempt,
          "a superseded attempt never counts");
    const double loss = report->metrics["loss"].as_number();
    check(report->provisional || std::isnan(loss) || loss == loss_at(params_of_run(trial), report->step),
          "a report is its own trial's");
    check(serials_.insert(serial).second, "no report is doubled");
    check(std::exchange(last_serial_[trial.id], serial) < serial, "reports keep their order");
  } else if (const auto* end = std::get_if<AttemptEnd>(&event.body);
             end != nullptr && end->outcome == outcome_for(TrialState::kFailed)) {
    ++failures_in_a_row_[trial.id];
  } else if (const auto* changed = std::get_if<StateChanged>(&event.body)) {
    check(!trial.is_concluded(), "no finished trial is run again");
    check((!changed->reason.ends_with(kNoProcess) && !changed->reason.ends_with(kNoFolder)) ||
              (changed->state == TrialState::kQueued && changed->retries_used == trial.retries_used),
          "no trial or retry is spent on a start that failed");
    check(!changed->reason.empty(), "every change has a reason");
    if (!trial.is_live()) failures_in_a_row_[trial.id] = 0;
  }
}

void Auditor::check_judged_value(const Event& event) {
  if (event.trial == kNoTrial) return;
  const Trial& trial = experiment_.run(event.trial);
  if (std::holds_alternative<AttemptStarted>(event.body)) judged_steps_.erase(trial.id);
  if (const auto* halt = std::get_if<Halt>(&event.body); halt != nullptr && halt->judged)
    judged_steps_[trial.id] = halt->judged->step;
  if (!std::holds_alternative<StateChanged>(event.body) || trial.state != TrialState::kStopped) return;
  const std::int64_t step = judged_steps_.at(trial.id);
  const double value = trial.result.value(experiment_.spec().objectives.front()).value_or(-1);
  check(std::isnan(value) || value == loss_at(params_of_run(trial), step),
        "a stopped trial has the value that was judged");
  const Checkpoint* latest = trial.latest_checkpoint();
  check(latest == nullptr || latest->step <= step, "a stopped trial has no checkpoint from after its value");
}

void Auditor::sent(const Order& order) const {
  if (std::holds_alternative<CloseHost>(order.what)) {
    const auto runs_there = [&order](const Trial& trial) { return runs_on(trial, order.host); };
    check(std::ranges::none_of(experiment_.runs(), runs_there), "no host is closed under a trial");
  }
  if (!std::holds_alternative<AgentCommand>(order.what)) return;
  const auto& command = std::get<AgentCommand>(order.what);
  if (const auto* start = std::get_if<StartAttempt>(&command)) {
    check(experiment_.has_run(start->key.trial) && start->key.of_rank(0) <= experiment_.run(start->key.trial).key(),
          "a start is stored before it is sent");
  } else if (const auto* release = std::get_if<ReleaseAttempt>(&command)) {
    const Trial& trial = experiment_.run(release->key.trial);
    check(release->key.of_rank(0) < trial.key() || trial.open_attempt() == nullptr,
          "an end is stored before its release");
  } else if (const auto* drop = std::get_if<DropCheckpoint>(&command)) {
    const auto has_it = [&](const Trial& trial) {
      const Checkpoint* held = trial.find_checkpoint(drop->id);
      // A host's copy of a forgotten checkpoint with the same id is deleted to make way for the new one.
      return held != nullptr && (order.host.empty() || !has_gone_back_);
    };
    check(std::ranges::none_of(experiment_.runs(), has_it),
          "deletion follows the stored release:", drop->id + " on " + order.host);
  }
}

void Auditor::check_running(const FakeFleet& fleet) const {
  check(fleet.running() <= most_slots_, "no slot is overbooked");
  for (const Trial& trial : experiment_.runs()) {
    for (const Checkpoint& checkpoint : trial.checkpoints) {
      check(checkpoint.uncollected || fleet.state_folder.contains(checkpoint.id) ||
                fleet.accounts.may_be_gone(checkpoint.id),
            "a collected checkpoint is in the state folder:", checkpoint.id);
      check(!checkpoint.uncollected || checkpoint.surplus || trial.open_attempt() != nullptr,
            "an attempt ends only when its checkpoints are collected or given up:", checkpoint.id);
    }
  }
}

void check_journal(Journal& journal, const Experiment& stored) {
  check_same(journal.load(), stored);
  const bool has_digest = stored.is_configured();
  check(!has_digest || stored_form(journal.load_outline().digest) == stored_form(Digester(stored).digest(stored)),
        "the stored digest is that of all trials");
  const Trial* best = has_digest ? best_trial(stored) : nullptr;
  check(best == nullptr || journal.load_outline().digest.best == best->id, "the digest names the best trial");
  check(best == nullptr ||
            to_json(stored_form(journal.load_trial(best->id, stored.spec()))) == to_json(stored_form(*best)),
        "the best trial reads back by itself");
  Experiment folded;
  journal.for_each_event([&folded](const Event& event) { folded.apply(event); });
  check_same(folded, stored);
}

void Auditor::check_end(const FakeFleet& fleet) const {
  fleet.check_nothing_is_left(experiment_);
  for (const auto& [key, owed] : fleet.accounts.owed) {
    check(fleet.accounts.given_up.contains(key) || std::ranges::includes(serials_, owed),
          "no report is lost:", key.text());
  }
  check(!experiment_.status().reason.empty(), "the run's end has a reason");
  const bool cut_short =
      experiment_.status().state != RunState::kFinished || experiment_.status().reason.starts_with("limits.time");
  check(cut_short || std::ranges::none_of(experiment_.runs(), &Trial::is_live),
        "a finished run leaves no trial waiting");
  if (!cut_short) repeats_.check_finished(experiment_);
  check_checkpoints_at_end(fleet);
}

void Auditor::check_checkpoints_at_end(const FakeFleet& fleet) const {
  const CheckpointPolicy& policy = experiment_.spec().checkpoints;
  std::set<CheckpointId> origins;
  for (const Trial& trial : experiment_.runs()) {
    if (trial.origin && !trial.is_concluded()) origins.insert(trial.origin->checkpoint);
  }
  const bool all_ended = std::ranges::none_of(experiment_.runs(), &Trial::is_live) &&
                         std::ranges::none_of(experiment_.trials(), &Trial::is_live) &&
                         experiment_.status().race.stage == Race::Stage::kOver &&
                         experiment_.status().state == RunState::kFinished;
  std::set<CheckpointId> stored;
  std::set<TrialId> keepers;
  for (const Trial& trial : experiment_.runs()) {
    for (const Checkpoint& checkpoint : trial.checkpoints) stored.insert(checkpoint.id);
    const auto own =
        std::ranges::count_if(trial.checkpoints, [&](const Checkpoint& one) { return !origins.contains(one.id); });
    if (own > 0) keepers.insert(trial_of(trial.id));
    check(!all_ended || own <= policy.keep + (trial.is_concluded() ? 0 : 1), "checkpoints.keep is kept");
  }
  check(!all_ended || std::ssize(keepers) <= policy.keep_trials.value_or(INT64_MAX), "checkpoints.keep_trials is kept");
  for (const CheckpointId& id : fleet.state_folder)
    check(stored.contains(id), "no checkpoint is left that nothing holds:", id);
}

}  // namespace trimtab::simulator
