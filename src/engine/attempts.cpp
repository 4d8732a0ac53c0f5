#include "engine/attempts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/outcome.h"

namespace trimtab {
namespace {

constexpr std::array kThreadCountVariables = {"OMP_NUM_THREADS",     "MKL_NUM_THREADS",        "OPENBLAS_NUM_THREADS",
                                              "NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS"};

}  // namespace

RestorePoint restore_point(const Experiment& experiment, const Trial& trial) {
  if (trial.latest_checkpoint() != nullptr || !trial.origin) return {trial.id, trial.latest_checkpoint()};
  return {trial.origin->parent, experiment.trial(trial.origin->parent).find_checkpoint(trial.origin->checkpoint)};
}

bool Attempts::is_open(AttemptKey key) const {
  if (key.trial < 0 || key.trial >= recorder_->experiment().next_id()) return false;
  const Trial& trial = recorder_->experiment().trial(key.trial);
  return trial.open_attempt() != nullptr && trial.key() == key;
}

void Attempts::start(const Trial& trial, Placement placement) {
  AttemptStarted started{.placement = std::move(placement)};
  if (const Checkpoint* checkpoint = restore_point(recorder_->experiment(), trial).checkpoint) {
    started.restore = checkpoint->id;
    started.from_step = checkpoint->step;
  }
  recorder_->record(trial.id, std::move(started));
}

// The controller adds the command and the folder, which need paths that the engine does not know.
void Attempts::follow(const Trial& trial) {
  const Spec& spec = recorder_->spec();
  const Attempt& attempt = trial.attempts.back();
  Launch launch{.params = trial.params,
                .metric_patterns = spec.metric_patterns,
                .decision_steps = scheduler_->decision_steps,
                .restore = attempt.restore,
                .restore_step = attempt.from_step,
                .time_limit = spec.limits.trial_time,
                .grace = spec.limits.grace,
                .log_bytes = spec.limits.log_bytes,
                .outputs = spec.outputs,
                .mlflow = spec.mlflow,
                .mlflow_objective = spec.objectives.front().metric};
  if (!attempt.placement.gpus.empty())
    launch.env.push_back({"CUDA_VISIBLE_DEVICES", join(attempt.placement.gpus, ",")});
  if (const double cpus = attempt.placement.resources.cpus; cpus > 0) {
    const std::string threads = format_number(std::max(1.0, std::floor(cpus)));
    for (const char* variable : kThreadCountVariables) launch.env_defaults.push_back({variable, threads});
  }
  recorder_->command(trial, StartAttempt{trial.key(), attempt.next_record, std::move(launch)});
  if (attempt.halt) recorder_->command(trial, StopAttempt{trial.key()});
}

std::optional<AttemptRecord> Attempts::receive(AttemptRecord record, const std::string& node) {
  const AttemptKey key = record.key;
  const Trial& trial = recorder_->experiment().trial(key.trial);
  const Attempt& attempt = trial.attempts.back();
  if (record.index != attempt.next_record) {
    if (record.index > attempt.next_record) early_[key].emplace(record.index, std::move(record));
    return std::nullopt;
  }
  while (!std::holds_alternative<Exit>(record.body)) {
    take(trial, record, node);
    const auto waiting = early_.find(key);
    if (waiting == early_.end()) return std::nullopt;
    auto next = waiting->second.extract(attempt.next_record);
    if (next.empty()) return std::nullopt;
    record = std::move(next.mapped());
  }
  return record;
}

void Attempts::take(const Trial& trial, AttemptRecord& record, const std::string& node) {
  if (auto* report = std::get_if<Report>(&record.body)) {
    take_report(trial, record, *report);
  } else if (const auto* spawned = std::get_if<Spawned>(&record.body)) {
    recorder_->record_at(record.time, trial.id, AttemptSpawned{spawned->pid, node});
  } else {
    recorder_->record_at(record.time, trial.id, Remarked{std::get<Remark>(record.body).text, true});
  }
}

void Attempts::conclude(const Trial& trial, const Exit& exit, Millis time) {
  early_.erase(trial.key());
  Outcome outcome = outcome_of(trial, exit, recorder_->spec());
  recorder_->record_at(time, trial.id, std::move(outcome.attempt));
  recorder_->record(trial.id, std::move(outcome.trial));
  recorder_->command(trial, ReleaseAttempt{trial.key()});
}

void Attempts::take_report(const Trial& trial, const AttemptRecord& record, Report& report) {
  const Attempt& attempt = trial.attempts.back();
  const Objective& objective = recorder_->spec().objectives.front();
  Reported reported{
      .attempt = record.key.attempt, .metrics = flatten_metrics(std::move(report.metrics)), .final = report.final};
  // A bare checkpoint belongs to the step that was reported last, and so does a result that follows a curve.
  const bool is_bare = reported.metrics.members().empty() && report.checkpoint;
  const bool advances =
      report.final ? trial.result.step == attempt.from_step && !trial.result.final : !is_bare || trial.result.step == 0;
  const std::int64_t next_step = trial.result.step + (advances && trial.result.step < INT64_MAX ? 1 : 0);
  const std::int64_t step = reported.step = report.step.value_or(next_step);
  if (report.checkpoint) {
    reported.checkpoint = report.checkpoint->id;
    reported.checkpoint_bytes = report.checkpoint->bytes;
  }

  // What counts must not depend on whether the scheduler's answer came before this report.
  const std::int64_t judged = trial.result.decision_step;
  if (!attempt.final_step && scheduler_->max_step && judged >= *scheduler_->max_step && step > trial.result.step) {
    const std::string reason =
        fmt::format("{}: at step {}, it has reached max_step", recorder_->spec().scheduler.name, judged);
    recorder_->record_at(record.time, trial.id, FinalStep{trial.result.step, reason});
  }
  const bool counts = trial.counts(record.key.attempt, step);
  const auto value =
      counts && scheduler_->present && !report.final ? metric_number(reported.metrics[objective.metric]) : std::nullopt;
  const bool decisive = value && scheduler_->decision_steps.reached(trial.result.decision_step, step);
  reported.decisive = decisive;
  recorder_->record_at(record.time, trial.id, std::move(reported));

  if (value) recorder_->ask(trial.progress_at(step, objective.loss_of(*value)));
  if (attempt.halt) return;
  if (attempt.final_step && !counts) {
    recorder_->halt(trial, {.then = TrialState::kSucceeded, .reason = attempt.final_step->reason});
  } else if (decisive) {
    verdicts_->ask_about(trial, report.awaits_verdict ? std::optional(record.index) : std::nullopt);
  } else if (report.awaits_verdict) {
    recorder_->command(trial, Proceed{record.key, record.index});
  }
}

}  // namespace trimtab
