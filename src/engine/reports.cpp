#include "engine/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/steps.h"

namespace trimtab {
namespace {

bool needs_whole_reports(const Spec& spec) {
  return spec.protocols.any(&ProtocolTraits::whole_reports) &&
         (spec.search.name == kPythonAlgorithm || spec.scheduler.name == kPythonAlgorithm);
}

bool passed_final_step(const Attempt& attempt) { return attempt.halt && attempt.halt->then == TrialState::kSucceeded; }

FinalStep final_step_at(std::int64_t step, const Spec& spec) {
  return {step, fmt::format("{}: at step {}, the trial has reached max_step", spec.scheduler.name, step)};
}

bool takes_verdicts(const Trial& trial) { return trial.open_attempt() != nullptr && !trial.attempts.back().halt; }

}  // namespace

std::int64_t Reports::take(const Trial& trial, Report report, Millis time, std::int64_t index) {
  const Spec& spec = recorder_->spec();
  const Attempt& attempt = trial.attempts.back();
  Reported reported{.attempt = trial.key().attempt,
                    .metrics = flatten_metrics(std::move(report.metrics)),
                    .final = report.final,
                    .unnumbered = !report.step && !report.final,
                    .provisional = report.provisional,
                    .restored = report.restored,
                    .new_pass = report.new_pass};
  if (report.checkpoint) {
    reported.checkpoint = report.checkpoint->id;
    reported.checkpoint_bytes = report.checkpoint->bytes;
  }
  const std::int64_t step = reported.step =
      report.step ? *report.step : implicit_step(trial, reported, spec, scheduler_->max_step);
  close_step_before(trial, reported, time);
  note_final_step(trial, reported, time);

  const bool carries_objective = has_objective(reported.metrics, spec);
  const bool is_past = !report.final && trial.is_past_final_step(reported.attempt, step);
  if (carries_objective && !report.final && step <= 1 && passed_final_step(attempt) && attempt.final_step &&
      step < attempt.final_step->step)
    stop_within_first_pass(trial);
  reported.surplus = carries_objective && (is_past || passed_final_step(attempt));
  reported.off_curve = carries_objective && !report.final && !is_on_curve(trial.result, reported.mark(), objective());
  const bool is_shown = carries_objective && scheduler_->judges(trial) && !reported.surplus && !reported.off_curve &&
                        !report.final && !report.provisional && !trial.result.final;
  const bool decisive = reported.decisive =
      is_shown && scheduler_->decision_steps.reached(trial.result.decision_step, step);
  if (!reported.surplus && (is_shown || (report.final && !trial.role)) && needs_whole_reports(spec))
    recorder_->ask(WholeReport{trial.id, step, reported.metrics, report.final});
  recorder_->record_at(time, trial.id, std::move(reported));
  if (is_shown) recorder_->tell_progress(trial);

  if (!takes_verdicts(trial)) return step;
  // A run that the scheduler does not judge still ends at its last step.
  if (!scheduler_->judges(trial) && scheduler_->max_step && carries_objective && !report.final && !report.provisional &&
      step >= *scheduler_->max_step && !attempt.final_step)
    recorder_->record_at(time, trial.id, final_step_at(step, spec));
  // Where passes are averaged, each is cut at the final step, and the trial goes on to the next.
  if (attempt.final_step && carries_objective && is_past && objective().passes != Objective::Passes::kMean) {
    recorder_->halt(trial, {.then = TrialState::kSucceeded, .reason = attempt.final_step->reason});
  } else if (decisive) {
    scheduler_client_->ask_about(trial, report.awaits_verdict ? std::optional(index) : std::nullopt);
  } else if (report.awaits_verdict) {
    recorder_->command(trial, Proceed{trial.key(), index});
  }
  return step;
}

void Reports::close_step_before(const Trial& trial, const Reported& next, Millis time) {
  const auto open = scheduler_->judges(trial) ? open_step(trial.result, objective()) : std::nullopt;
  if (!open || next.step == *open || !is_on_curve(trial.result, {*open}, objective())) return;
  if (next.step < *open && !has_objective(next.metrics, recorder_->spec())) return;
  // After a report that did not count, the step still looks open although it has been judged.
  if (*open <= trial.result.decision_step && trial.attempts.back().halt) return;
  recorder_->tell_progress(trial);
  if (!scheduler_->decision_steps.reached(trial.result.decision_step, *open)) return;
  recorder_->record_at(time, trial.id, StepJudged{*open});
  if (takes_verdicts(trial)) scheduler_client_->ask_about(trial, std::nullopt);
}

// The trial was halted for going past `max_step`, and only then showed that further folds were to come.
void Reports::stop_within_first_pass(const Trial& trial) {
  recorder_->halt(trial, {.then = TrialState::kStopped,
                          .reason = "one of the trial's passes (such as folds) went past max_step, so the later passes "
                                    "did not run; set objective.passes to `mean` to let them all run",
                          .judged = std::make_shared<const Result>(trial.result.only(recorder_->spec().objectives))});
}

// What counts must not depend on whether the scheduler's answer came before the next report.
void Reports::note_final_step(const Trial& trial, const Reported& next, Millis time) {
  if (!scheduler_->max_step || trial.attempts.back().final_step) return;
  const std::int64_t reached =
      std::max(trial.result.decision_step, trial.result.step_of(objective().metric).value_or(0));
  if (reached < *scheduler_->max_step || next.step <= reached) return;
  recorder_->record_at(time, trial.id, final_step_at(reached, recorder_->spec()));
}

// The flag changes which trials may win, and so is stored with the objective.
void Reports::note_passes(const Trial& trial) {
  if (objective().take != Objective::Take::kBest || objective().starts_over) return;
  const Series* series = trial.result.series_of(objective().metric);
  if (series == nullptr || series->passes <= series->resumed_passes) return;
  auto next = std::make_shared<Configuration>(recorder_->experiment().configuration());
  next->spec.objectives.front().starts_over = true;
  recorder_->record(kNoTrial, Configured{std::move(next)});
}

void Reports::close_last_step(const Trial& trial) {
  const Series* series = trial.result.series_of(objective().metric);
  const bool needs_curve = scheduler_->present || objective().take != Objective::Take::kLast;
  if (needs_curve && series != nullptr && series->provisional && series->step > 1 && !series->lowest &&
      series->passes == 0) {
    recorder_->record(trial.id,
                      Remarked{fmt::format("the objective '{}' was seen at step {} alone, so there is no curve for a "
                                           "scheduler or for objective.take. Some progress bars, such as "
                                           "Rich's, print only their last state without a terminal",
                                           objective().metric, series->step)});
  }
  const auto open = scheduler_->judges(trial) ? open_step(trial.result, objective()) : std::nullopt;
  if (open && is_on_curve(trial.result, {*open}, objective())) recorder_->tell_progress(trial);
}

}  // namespace trimtab
