#include "engine/scheduler_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/error.h"

namespace trimtab {
namespace {

std::string replaced_by(const Decision& decision, TrialId clone) {
  return fmt::format("{}; replaced by trial {}", decision.reason, clone);
}

}  // namespace

void SchedulerClient::start_over(bool has_scheduler) {
  std::map<AttemptKey, std::int64_t> waiting;
  for (const OpenQuestion& question : open_) {
    if (question.attempt && question.waits_at) waiting[*question.attempt] = *question.waits_at;
  }
  *this = SchedulerClient(*recorder_);
  has_scheduler_ = has_scheduler;
  for (const TrialId id : recorder_->running()) {
    const Trial& trial = recorder_->experiment().run(id);
    const Attempt& attempt = trial.attempts.back();
    const auto waits_at = waiting.contains(trial.key()) ? std::optional(waiting[trial.key()]) : std::nullopt;
    const std::int64_t step = trial.result.decision_step;
    const bool at_decision = value_step(trial) == step && step > attempt.from_step;
    if (has_scheduler && run_number(id) == 0 && at_decision && !attempt.halt) {
      ask_about(trial, waits_at);
    } else if (waits_at) {
      recorder_->command(trial, Proceed{trial.key(), *waits_at});
    }
  }
}

void SchedulerClient::ask_about(const Trial& trial, std::optional<std::int64_t> waits_at) {
  open_.push_back({trial.key(), waits_at, trial.result.decision_step, trial.result.only(recorder_->spec().objectives)});
  recorder_->ask(AskVerdict{trial.id});
}

std::optional<std::int64_t> SchedulerClient::value_step(const Trial& trial) const {
  return trial.result.step_of(recorder_->spec().objectives.front().metric);
}

bool SchedulerClient::is_judging(AttemptKey key) const {
  return std::ranges::count(open_, key, &OpenQuestion::attempt) > 0;
}

void SchedulerClient::review_paused(const AskReview& outlook) {
  while (!has_scheduler_ && !recorder_->paused().empty()) {
    decide_paused({.trial = *recorder_->paused().begin(), .reason = "resumed, since the sweep has no scheduler now"});
  }
  if (reviewing_ || recorder_->paused().empty()) return;
  if (reviewed_revision_ != recorder_->revision() || reviewed_with_more_trials_ != outlook.more_trials) {
    reviewing_ = true;
    reviewed_revision_ = recorder_->revision();
    reviewed_with_more_trials_ = outlook.more_trials;
    open_.emplace_back();
    recorder_->ask(outlook);
    return;
  }
  if (outlook.more_trials || !recorder_->running().empty() || recorder_->next_in_queue() != nullptr) return;
  while (!recorder_->paused().empty()) {
    const Trial& trial = recorder_->experiment().run(*recorder_->paused().begin());
    recorder_->change_state(trial, TrialState::kStopped, trial.reason + "; the sweep ended without resuming the trial",
                            trial.predicted_loss);
  }
}

void SchedulerClient::take(const Decisions& answer) {
  require(!open_.empty(), "each answer has a question");
  const OpenQuestion question = std::move(open_.front());
  open_.pop_front();
  ++answered_;
  if (question.attempt) {
    decide_running(question, *question.attempt, answer);
    return;
  }
  reviewing_ = false;
  if (!answer.failure.empty() && !recorder_->paused().empty()) {
    recorder_->record(*recorder_->paused().begin(), Remarked{"the scheduler failed: " + answer.failure});
  }
  for (const Decision& decision : answer.decisions) decide_paused(decision);
}

void SchedulerClient::decide_running(const OpenQuestion& question, AttemptKey key, const Decisions& answer) {
  const Trial& trial = recorder_->experiment().run(key.trial);
  const Attempt* attempt = trial.open_attempt();
  if (attempt == nullptr || trial.key() != key || attempt->halt) return;
  if (!answer.failure.empty()) recorder_->record(trial.id, Remarked{"the scheduler failed: " + answer.failure});

  const bool gang_waits = !attempt->peers.empty() && question.waits_at && trial.result.step == question.step;
  const auto gang_waits_at = gang_waits ? std::optional(question.step) : std::nullopt;
  for (const Decision& decision : answer.decisions) {
    const auto halt = [&](TrialState then, std::string reason) {
      recorder_->halt(trial, {.then = then,
                              .reason = std::move(reason),
                              .predicted_loss = decision.predicted_loss,
                              .step = gang_waits_at,
                              .judged = std::make_shared<const Result>(question.judged)});
    };
    // The defaults are the baseline, which only a whole run gives.
    const bool is_cut = decision.action == Decision::Action::kStop || decision.action == Decision::Action::kPause;
    if (is_cut && trial.source == TrialSource::kDefaults) continue;
    switch (decision.action) {
      case Decision::Action::kContinue: break;
      case Decision::Action::kStop: halt(TrialState::kStopped, decision.reason); break;
      case Decision::Action::kPause: halt(TrialState::kPaused, decision.reason); break;
      case Decision::Action::kReplace:
        if (const auto clone = clone_for(trial, decision)) halt(TrialState::kStopped, replaced_by(decision, *clone));
        break;
      case Decision::Action::kFinish:
        if (value_step(trial) > question.step) {
          halt(TrialState::kSucceeded, decision.reason);
        } else if (!attempt->final_step) {
          recorder_->record(trial.id, FinalStep{question.step, decision.reason});
        }
        break;
    }
  }
  if (question.waits_at && !attempt->halt) recorder_->command(trial, Proceed{key, *question.waits_at});
}

void SchedulerClient::decide_paused(const Decision& decision) {
  const Trial& trial = recorder_->experiment().run(decision.trial);
  if (trial.state != TrialState::kPaused) return;
  const auto move_to = [&](TrialState state, std::string reason) {
    recorder_->change_state(trial, state, std::move(reason), decision.predicted_loss);
  };
  switch (decision.action) {
    case Decision::Action::kPause: break;
    case Decision::Action::kStop: move_to(TrialState::kStopped, decision.reason); break;
    case Decision::Action::kFinish: move_to(TrialState::kSucceeded, decision.reason); break;
    case Decision::Action::kContinue:
      if (trial.latest_checkpoint() == nullptr && !trial.origin) {
        recorder_->record(trial.id, Remarked{"the trial was paused without a checkpoint, so it starts over; "
                                             "save one with trimtab.checkpoint()"});
      }
      move_to(TrialState::kQueued, decision.reason.empty() ? "resumed by the scheduler" : decision.reason);
      break;
    case Decision::Action::kReplace:
      if (const auto clone = clone_for(trial, decision)) {
        move_to(TrialState::kStopped, replaced_by(decision, *clone));
      } else {
        move_to(TrialState::kQueued, "resumed, since the clone that was to replace this trial was skipped");
      }
      break;
  }
}

std::optional<TrialId> SchedulerClient::clone_for(const Trial& replaced, const Decision& decision) {
  if (!decision.clone) return std::nullopt;
  const Clone& clone = *decision.clone;
  const Checkpoint* checkpoint = recorder_->experiment().run(clone.donor).find_checkpoint(clone.checkpoint);
  if (checkpoint == nullptr || checkpoint->surplus) {
    recorder_->record(replaced.id,
                      Remarked{fmt::format("the copy of trial {} was skipped: that trial has no checkpoint "
                                           "from the step that was judged",
                                           clone.donor)});
    return std::nullopt;
  }
  const std::string reason =
      fmt::format("a clone of trial {} at step {}, in place of trial {}", clone.donor, checkpoint->step, replaced.id);
  const Origin origin{clone.donor, replaced.id, checkpoint->id, checkpoint->step};
  return recorder_->create({.source = TrialSource::kClone, .params = clone.params, .origin = origin, .reason = reason})
      .id;
}

}  // namespace trimtab
