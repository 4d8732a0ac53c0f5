#include "engine/attempts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/runs.h"
#include "engine/declarations.h"
#include "engine/file_uses.h"
#include "engine/gang.h"
#include "engine/outcome.h"
#include "engine/repeats.h"
#include "engine/steps.h"

namespace trimtab {
namespace {

std::vector<std::string> decisive_metrics(const Spec& spec) {
  std::vector<std::string> names;
  std::ranges::transform(spec.objectives, std::back_inserter(names), &Objective::metric);
  std::ranges::transform(spec.constraints, std::back_inserter(names), &Constraint::metric);
  return names;
}

}  // namespace

RestorePoint restore_point(const Experiment& experiment, const Trial& trial) {
  if (trial.latest_checkpoint() != nullptr || !trial.origin) return {trial.id, trial.latest_checkpoint()};
  return {trial.origin->parent, experiment.run(trial.origin->parent).find_checkpoint(trial.origin->checkpoint)};
}

const Checkpoint* checkpoint_being_restored(const Experiment& experiment, const Trial& trial) {
  const CheckpointId& id = trial.attempts.back().restore;
  const Checkpoint* own = trial.find_checkpoint(id);
  return own != nullptr || !trial.origin ? own : experiment.run(trial.origin->parent).find_checkpoint(id);
}

bool Attempts::is_open(AttemptKey key) const {
  if (!recorder_->experiment().has_run(key.trial)) return false;
  const Trial& trial = recorder_->experiment().run(key.trial);
  return trial.open_attempt() != nullptr && trial.key() == key.of_rank(0) && key.rank >= 0 &&
         key.rank < trial.attempts.back().size();
}

void Attempts::start(const Trial& trial, std::vector<Placement> by_rank) {
  AttemptStarted started{.placement = std::move(by_rank.front()),
                         .peers = {by_rank.begin() + 1, by_rank.end()},
                         .is_gang = recorder_->spec().workers.makes_gangs()};
  if (const Checkpoint* checkpoint = restore_point(recorder_->experiment(), trial).checkpoint) {
    started.restore = checkpoint->id;
    started.from_step = checkpoint->step;
  }
  recorder_->record(trial.id, std::move(started));
}

// The controller adds the command and the folder, which need paths that the engine does not know.
void Attempts::start_or_attach(AttemptKey key, const std::string& address, std::optional<double> cpu_share) {
  const Trial& trial = recorder_->experiment().run(key.trial);
  const Spec& spec = recorder_->spec();
  const Attempt& attempt = trial.attempts.back();
  Launch launch{.discard_files = trial.files_released,
                .params = params_of_run(trial),
                .metric_patterns = spec.metric_patterns,
                .decisive_metrics = decisive_metrics(spec),
                .decision_steps = scheduler_->judges(trial) ? scheduler_->decision_steps : DecisionSteps(),
                .restore = attempt.restore,
                .restore_step = attempt.from_step,
                .time_limit = spec.limits.trial_time,
                .grace = spec.limits.grace,
                .log_bytes = spec.limits.log_bytes,
                .outputs = spec.outputs,
                .protocols = spec.protocols,
                .placed = attempt.started};
  if (spec.learns_space)
    launch.files = {offer_file(trial, recorder_->experiment().configuration(), scheduler_->present)};
  add_worker_variables(launch, attempt, key, address);
  add_thread_counts(launch, spec, attempt, key.rank, cpu_share);
  // Only a peer's first record is stored. Its other records are read again on each connection while the attempt is
  // open.
  const std::int64_t from =
      key.rank == 0 ? attempt.next_record : std::min<std::int64_t>(attempt.worker(key.rank).pid, 1);
  recorder_->command(trial, StartAttempt{key, from, std::move(launch)}, key.rank);
  recorder_->repeat_halt(trial, key.rank);
}

std::optional<AttemptRecord> Attempts::receive(AttemptRecord record, const std::string& node) {
  const AttemptKey key = record.key;
  const Trial& trial = recorder_->experiment().run(key.trial);
  const Attempt& attempt = trial.attempts.back();
  if (!attempt.peers.empty() && std::holds_alternative<Exit>(record.body)) note_stop_acknowledged(key);
  if (key.rank > 0) {
    if (std::holds_alternative<Exit>(record.body)) return record;
    take_from_peer(trial, record, node);
    return std::nullopt;
  }
  if (record.index != attempt.next_record) {
    if (record.index > attempt.next_record) out_of_order_[key].emplace(record.index, std::move(record));
    return std::nullopt;
  }
  while (!std::holds_alternative<Exit>(record.body)) {
    take(trial, record, node);
    const auto waiting = out_of_order_.find(key);
    if (waiting == out_of_order_.end()) return std::nullopt;
    auto next = waiting->second.extract(attempt.next_record);
    if (next.empty()) return std::nullopt;
    record = std::move(next.mapped());
  }
  if (!attempt.peers.empty()) rank_0_exited_.insert(trial.id);
  return record;
}

void Attempts::take(const Trial& trial, AttemptRecord& record, const std::string& node) {
  if (auto* report = std::get_if<Report>(&record.body)) {
    const bool waits_while_halted = report->awaits_verdict && trial.attempts.back().halt;
    const std::int64_t step = reports_.take(trial, std::move(*report), record.time, record.index);
    if (waits_while_halted) note_halted_wait(trial, step);
  } else if (const auto* spawned = std::get_if<Spawned>(&record.body)) {
    recorder_->record_at(record.time, trial.id, AttemptSpawned{spawned->pid, node, 0, spawned->meeting_point});
  } else if (auto* use = std::get_if<FileUse>(&record.body)) {
    take_file_use(*recorder_, trial, std::move(*use), true);
  } else if (auto* declared = std::get_if<Declaration>(&record.body)) {
    recorder_->record_at(record.time, trial.id, checked_declaration(std::move(*declared), trial));
  } else {
    recorder_->record_at(record.time, trial.id, Remarked{std::get<Remark>(record.body).text, true});
  }
}

void Attempts::take_from_peer(const Trial& trial, AttemptRecord& record, const std::string& node) {
  const std::int64_t rank = record.key.rank;
  if (auto* report = std::get_if<Report>(&record.body)) {
    const bool carries_objective = has_objective(flatten_metrics(std::move(report->metrics)), recorder_->spec());
    Wait& wait = waiting_peers_[record.key];
    if (record.index >= wait.index) wait = {record.index, report->step.value_or(0), carries_objective};
  } else if (const auto* spawned = std::get_if<Spawned>(&record.body)) {
    if (trial.attempts.back().worker(rank).pid == 0)
      recorder_->record_at(record.time, trial.id, AttemptSpawned{spawned->pid, node, rank});
  } else if (auto* use = std::get_if<FileUse>(&record.body)) {
    take_file_use(*recorder_, trial, std::move(*use), false);
  } else if (const auto* remark = std::get_if<Remark>(&record.body)) {
    const std::string text = fmt::format("rank {}: {}", rank, remark->text);
    if (std::ranges::count(trial.remarks, text) == 0) recorder_->record_at(record.time, trial.id, Remarked{text});
  }
}

void Attempts::release_peers() {
  std::erase_if(waiting_peers_, [this](const auto& entry) {
    const auto& [key, wait] = entry;
    if (!is_open(key)) return true;
    const Trial& trial = recorder_->experiment().run(key.trial);
    if (trial.attempts.back().halt) {
      note_halted_wait(trial, wait.step);
      return true;
    }
    const bool is_judged = trial.result.decision_step >= wait.step || trial.result.step > wait.step ||
                           trial.result.step_of(recorder_->spec().objectives.front().metric) == wait.step;
    const bool awaits_verdict = wait.has_objective && scheduler_->judges(trial) && !rank_0_exited_.contains(key.trial);
    if (awaits_verdict && (!is_judged || scheduler_client_->is_judging(trial.key()))) return false;
    recorder_->command(trial, Proceed{key, wait.index}, key.rank);
    return true;
  });
}

void Attempts::note_stop_acknowledged(AttemptKey key) {
  stopping_[key.trial].acknowledged_ranks.insert(key.rank);
  settle_last_step(recorder_->experiment().run(key.trial));
}

void Attempts::note_halted_wait(const Trial& trial, std::int64_t step) {
  if (trial.attempts.back().peers.empty()) return;
  std::optional<std::int64_t>& waits_at = stopping_[trial.id].waits_at;
  waits_at = std::max(waits_at.value_or(step), step);
  settle_last_step(trial);
}

// Workers go in step, so while one waits at a report, none can have passed the next. Naming the last step lets the
// waiting worker go on. It is therefore named only once every host has acknowledged the stop, or a worker could run
// past that step.
void Attempts::settle_last_step(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  const Stopping& stopping = stopping_[trial.id];
  if (!attempt.halt || attempt.halt->step || !stopping.waits_at) return;
  if (ranks_by_host(attempt).size() > 1 && std::ssize(stopping.acknowledged_ranks) < attempt.size()) return;
  Halt halt = *attempt.halt;
  halt.step = std::min(std::max(*stopping.waits_at, trial.result.step), INT64_MAX - 1) + 1;
  recorder_->halt(trial, std::move(halt));
}

void Attempts::conclude(const Trial& trial, const AttemptExit& ended) {
  out_of_order_.erase(trial.key());
  rank_0_exited_.erase(trial.id);
  stopping_.erase(trial.id);
  Outcome outcome = outcome_of(trial, ended, recorder_->spec());
  const std::optional<Halt> halt = trial.attempts.back().halt;
  const bool starts_over = halt && halt->starts_over;
  if (starts_over) {
    outcome = {{.outcome = AttemptOutcome::kInterrupted, .reason = halt->reason},
               {.state = TrialState::kQueued, .reason = halt->reason, .retries_used = trial.retries_used}};
  }
  if (outcome.trial.state == TrialState::kSucceeded || outcome.trial.state == TrialState::kTimedOut)
    reports_.close_last_step(trial);
  outcome.attempt.left_files = ended.exit.left_files;
  recorder_->record_at(ended.time, trial.id, std::move(outcome.attempt));
  if (starts_over) recorder_->discard_work_after(trial, trial.attempts.back().from_step);
  recorder_->record(trial.id, std::move(outcome.trial));
  // A success stands even if the run was to be canceled, but the trial's other runs are no longer wanted.
  if (halt && halt->then == TrialState::kCanceled)
    cancel_next_run(*recorder_, recorder_->experiment().trial(trial_of(trial.id)), halt->reason);
  reports_.note_passes(trial);
  for (const AttemptKey key : trial.worker_keys()) recorder_->command(trial, ReleaseAttempt{key}, key.rank);
}

}  // namespace trimtab
