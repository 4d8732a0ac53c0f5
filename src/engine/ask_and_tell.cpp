#include "engine/ask_and_tell.h"

#include <fmt/core.h>

#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/ranking.h"
#include "engine/outcome.h"
#include "engine/steps.h"

namespace trimtab {
namespace {

// Throws unless the objectives and the constrained metrics, where given, are numbers.
Value checked_metrics(const Value& given, const Spec& spec) {
  Value metrics = flatten_metrics(given);
  const auto check = [&metrics](const std::string& name) {
    if (metrics[name].is_null() || metric_number(metrics[name])) return;
    throw InputError(fmt::format("'{}' must be a number (found {})", printable(name), to_json(metrics[name])));
  };
  for (const Objective& objective : spec.objectives) check(objective.metric);
  for (const Constraint& constraint : spec.constraints) check(constraint.metric);
  return metrics;
}

void refuse_ambiguous(const Trial& trial, const Value& result, const Spec& spec) {
  for (const Objective& objective : spec.objectives) {
    if (!trial.result.is_ambiguous(objective) || metric_number(result[objective.metric])) continue;
    throw InputError(fmt::format(
        "the steps of trial {} start over, as with folds, so its '{}' is ambiguous: tell its value, or make "
        "the Study with passes='mean' or passes='last'",
        id_in_words(trial.id), printable(objective.metric)));
  }
}

// Queues the trials that were being evaluated when a study ended. Their reports stop counting once they start anew.
void requeue_open_evaluations(Recorder& recorder, Millis ended) {
  constexpr const char* kReason = "its study was closed before it had a result";
  for (const TrialId id : std::set(recorder.running())) {
    const Trial& trial = recorder.experiment().run(id);
    // In a journal of format 1 an evaluation has no attempt.
    if (trial.open_attempt() != nullptr)
      recorder.record_at(ended, id, AttemptEnd{.outcome = AttemptOutcome::kInterrupted, .reason = kReason});
    recorder.change_state(trial, TrialState::kQueued, kReason);
  }
}

}  // namespace

void Engine::end_abandoned_study() {
  const RunStatus status = experiment().status();
  requeue_open_evaluations(recorder_, status.updated);
  if (status.state != RunState::kRunning) return;
  recorder_.record_at(status.updated, kNoTrial,
                      RunEnded{RunState::kInterrupted, "its program ended without closing it"});
}

AskAndTell::AskAndTell(Engine& engine, std::shared_ptr<const Configuration> configuration, bool expects_passes)
    : recorder_(engine.recorder_), traits_(scheduler_traits(*configuration)), expects_passes_(expects_passes) {
  advisors_.push_back(make_search_advisor(*configuration));
  if (auto scheduler = make_schedule_advisor(*configuration)) advisors_.push_back(std::move(scheduler));
  recorder_.record(kNoTrial, Configured{std::move(configuration)});
  requeue_open_evaluations(recorder_, experiment().status().updated);
  renew_search_roles(recorder_);
  for (const Trial& trial : experiment().trials()) {
    if (trial.state == TrialState::kQueued) recorder_.cancel_if_ruled_out(trial);
  }
  recorder_.record(kNoTrial, RunStarted{});
  proposals_ = std::make_unique<Proposals>(recorder_, traits_.population, true);
}

void AskAndTell::set_time(Millis now) {
  recorder_.set_time(now);
  recorder_.note_time_passing();
}

void AskAndTell::brief_advisors(std::span<const Progress> learning_curves) {
  recorder_.brief_advisors(learning_curves);
  scheduler_client_.start_over(traits_.present);
  consult_advisors();
}

const Trial* AskAndTell::ask() {
  const auto is_empty = [this] {
    consult_advisors();
    return recorder_.next_in_queue() == nullptr;
  };
  if (is_empty()) proposals_->tend(true);
  if (is_empty() && (!proposals_->end_reason() || proposals_->has_spare_run())) proposals_->propose();
  // The searcher may just have found the space used up, which begins the race.
  if (is_empty() && proposals_->tend(true)) consult_advisors();
  const auto& limit = recorder_.spec().limits.runs;
  if (is_empty() && recorder_.spec().repeat.is_auto() && limit && experiment().runs_used() < *limit &&
      !proposals_->has_met_goal())
    Races(recorder_).measure_winner_again();
  const Trial* next = recorder_.next_in_queue();
  return next != nullptr ? &open_trial(next->id) : nullptr;
}

bool AskAndTell::report(TrialId id, std::int64_t step, const Value& metrics) {
  if (step < 0) throw InputError(fmt::format("a step must be 0 or more (found {})", step));
  Value checked = checked_metrics(metrics, recorder_.spec());
  const Trial& trial = open_trial(id);
  const bool is_valued = has_objective(checked, recorder_.spec());
  take_report(trial, {.step = step, .metrics = std::move(checked)});
  const Attempt& attempt = trial.attempts.back();
  const bool is_complete =
      attempt.final_step && is_valued && step >= attempt.final_step->step + (expects_passes_ ? 1 : 0);
  // The trial ends here, since a caller that is told to end it need not call `tell`.
  if (trial.is_live() && (attempt.halt || is_complete)) {
    if (!attempt.halt) recorder_.halt(trial, {.then = TrialState::kSucceeded, .reason = attempt.final_step->reason});
    end_attempt(trial, {.cause = Exit::Cause::kStopped});
    awaiting_tell_.insert(id);
  }
  return is_complete || trial.state == TrialState::kStopped;
}

void AskAndTell::tell(TrialId id, const Value& metrics) {
  Value result = checked_metrics(metrics, recorder_.spec());
  const Trial& trial = open_trial(id);
  if (trial.state != TrialState::kStopped) refuse_ambiguous(trial, result, recorder_.spec());
  take_report(trial, {.metrics = std::move(result), .final = true});
  trial.is_live() ? end_attempt(trial, {}) : attempts_.reports().note_passes(trial);
  awaiting_tell_.erase(id);
}

void AskAndTell::abandon(TrialId id, TrialState state, const std::string& reason) {
  const Trial& trial = open_trial(id);
  if (awaiting_tell_.erase(id) > 0) {
    recorder_.change_state(trial, state, reason);
    return consult_advisors();
  }
  recorder_.halt(trial, {.then = state, .reason = reason});
  end_attempt(trial, {.cause = Exit::Cause::kStopped});
}

const Trial& AskAndTell::add(const Params& params, const Value& metrics) {
  const bool waits = metrics.members().empty();
  const Value checked = checked_metrics(metrics, recorder_.spec());
  Random fill(static_cast<std::uint64_t>(experiment().configuration().seed),
              static_cast<std::uint64_t>(experiment().next_id()));
  // A result that breaks a rule still informs the searcher.
  const Space::RuleCheck check = waits ? Space::RuleCheck::kChecked : Space::RuleCheck::kIgnored;
  const Trial& trial =
      recorder_.create({.source = waits ? TrialSource::kManual : TrialSource::kImported,
                        .params = recorder_.spec().space.complete(params, waits ? &fill : nullptr, check),
                        .reason = "added by hand",
                        .comparable = !waits});
  if (!waits) {
    recorder_.record(trial.id, Reported{.step = 1, .metrics = checked});
    const std::string missing = missing_objective(trial, recorder_.spec());
    recorder_.change_state(trial, missing.empty() ? TrialState::kSucceeded : TrialState::kFailed,
                           missing.empty() ? trial.reason : missing);
  }
  consult_advisors();
  return trial;
}

void AskAndTell::end_run() {
  const bool is_unfinished = !recorder_.running().empty();
  requeue_open_evaluations(recorder_, recorder_.now());
  recorder_.record(kNoTrial,
                   RunEnded{is_unfinished ? RunState::kInterrupted : RunState::kFinished, "the study was closed"});
}

const Trial& AskAndTell::open_trial(TrialId id) {
  const Trial& trial = experiment().run(id);
  if (trial.state == TrialState::kQueued) attempts_.start(trial, {Placement{}});
  if (trial.is_live() || awaiting_tell_.contains(id)) return trial;
  throw InputError(fmt::format("trial {} has already ended, as {}; use add() to record another result", id_in_words(id),
                               name_of(trial.state)));
}

void AskAndTell::take_report(const Trial& trial, Report report) {
  if (trial.state == TrialState::kStopped && report.metrics.is_map()) {
    const std::string& judged = recorder_.spec().objectives.front().metric;
    std::erase_if(report.metrics.as_map(), [&judged](const Member& metric) { return metric.key == judged; });
  }
  if (report.metrics.members().empty()) return;
  attempts_.reports().take(trial, std::move(report), recorder_.now(), trial.attempts.back().next_record);
  if (!trial.is_live()) recorder_.tell_of(trial.id);
  consult_advisors();
}

void AskAndTell::end_attempt(const Trial& trial, Exit exit) {
  attempts_.conclude(trial, {.exit = std::move(exit), .time = recorder_.now()});
  proposals_->tend();
  consult_advisors();
}

void AskAndTell::consult_advisors() {
  std::string failure;
  for (std::vector<Question> questions; !(questions = recorder_.take_questions()).empty();) {
    for (const Question& question : questions) {
      for (const auto& advisor : advisors_) {
        std::optional<Advice> advice = advisor->answer(question);
        if (!advice) continue;
        std::visit([&failure](const auto& answer) { failure += answer.failure; }, *advice);
        auto* suggestion = std::get_if<Suggestion>(&*advice);
        suggestion != nullptr ? proposals_->take(std::move(*suggestion))
                              : scheduler_client_.take(std::get<Decisions>(*advice));
      }
    }
  }
  if (!failure.empty()) throw std::runtime_error(failure);
}

}  // namespace trimtab
