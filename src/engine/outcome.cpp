#include "engine/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/host_messages.h"
#include "core/json.h"
#include "engine/failure_reason.h"

namespace trimtab {
namespace {

// Limits on the attempts in a row that ran and were cut off. Long attempts waste the most. A real queue seldom preempts
// short ones, so those more likely cause their own end.
constexpr std::int64_t kMostCutOff = 100;
constexpr std::int64_t kMostLongCutOff = 30;
constexpr std::int64_t kMostShortPreempted = 10;
constexpr Millis kShortAttempt = 60'000;
constexpr std::int64_t kMostPlacementsWithoutStart = 100;

// What an exit means for the trial, before retries are counted.
struct Disposition {
  TrialState state = TrialState::kFailed;
  std::string reason;
  std::optional<AttemptOutcome> outcome;  // none: the one that goes with `state`
  bool worth_retrying = false;
};

std::string explain_missing(const Trial& trial, const std::string& metric, std::string_view how_it_ended) {
  if (const Value* reported = trial.result.metrics.find(metric)) {
    return fmt::format("{}, but the reported '{}' is not a number (found {})", how_it_ended, metric,
                       to_json(*reported));
  }
  constexpr std::size_t kMostListed = 50;
  std::vector<std::string> names;
  for (const Member& member : trial.result.metrics.members()) names.push_back(member.key);
  std::string listed = join(std::span(names).first(std::min(names.size(), kMostListed)), ", ");
  if (names.size() > kMostListed) listed += fmt::format(" and {} more", names.size() - kMostListed);
  std::string reason = fmt::format("{} without reporting the objective '{}'", how_it_ended, metric);
  reason += names.empty() ? ", or any other metric" : "; it reported " + listed;
  if (const auto meant = closest_word(metric, names)) reason += fmt::format(" (is '{}' the objective?)", *meant);
  if (!trial.remarks.empty()) reason += "; " + trial.remarks.back();
  return reason;
}

// Whether the parameter has another way to the program than through the SDK, or acts by making others active.
bool is_used_elsewhere(const Parameter& parameter, const Spec& spec, std::string_view texts) {
  const auto depends_on_it = [&](std::size_t other) {
    return std::ranges::count(spec.space.parents(other), spec.space.index_of(parameter.name)) > 0;
  };
  return parameter.spread || spec.workers.parameter == parameter.name ||
         texts.find("${{params." + parameter.name + "}}") != std::string_view::npos ||
         texts.find("${{params." + parameter.written_name() + "}}") != std::string_view::npos ||
         std::ranges::any_of(spec.space.parents_first(), depends_on_it);
}

std::vector<std::string> unread_params(const Trial& trial, const Exit& exit, const Spec& spec) {
  if (exit.params_read.empty() || spec.learns_space || spec.protocols.any(&ProtocolTraits::carries_params) ||
      !spec.template_path.empty())
    return {};
  std::string texts = spec.command.line + join(spec.command.words, " ") + join(spec.setup, " ");
  for (const NamedText& variable : spec.env) texts += variable.text;
  std::erase(texts, ' ');
  for (const char* way_for_all : {"${{params}}", "${{params|", "TRIMTAB_PARAMS", "params.json"}) {
    if (texts.find(way_for_all) != std::string::npos) return {};
  }
  std::vector<std::string> unread;
  for (const Parameter& parameter : spec.space.parameters()) {
    // A nested choice holds the parameters whose names begin with its own.
    const auto covers_it = [&parameter](const std::string& read) {
      return parameter.name == read || parameter.name.starts_with(read + ".");
    };
    if (trial.params.find(parameter.name) != nullptr && std::ranges::none_of(exit.params_read, covers_it) &&
        !is_used_elsewhere(parameter, spec, texts)) {
      unread.push_back(parameter.name);
    }
  }
  return unread;
}

bool has_run(const Attempt& attempt) {
  return attempt.pid != 0 && std::ranges::count(attempt.peers, 0, &Worker::pid) == 0;
}

bool was_requeued(const Attempt& attempt) {
  return !attempt.end || attempt.end->outcome >= AttemptOutcome::kInterrupted;
}

// Why a trial that was cut off fails instead of being queued again: that has happened too often without the trial
// getting further, so the trial may itself be what takes its host down.
std::optional<std::string> reason_to_fail(const Trial& trial, const Disposition& requeue, Millis now) {
  const Attempt& latest = trial.attempts.back();
  if (!has_run(latest) || latest.halt) return std::nullopt;
  const Checkpoint* saved = trial.latest_checkpoint();
  const std::int64_t next_start = saved != nullptr ? saved->step : latest.from_step;
  std::int64_t all = 0;
  std::int64_t long_ones = 0;
  std::int64_t short_preempted = 0;
  for (const Attempt& attempt : std::views::reverse(trial.attempts)) {
    if (!was_requeued(attempt) || attempt.from_step < next_start) break;
    if (!has_run(attempt) || attempt.halt) continue;
    ++all;
    if ((attempt.end ? attempt.ended : now) - attempt.started >= kShortAttempt) {
      ++long_ones;
    } else if ((attempt.end ? attempt.end->outcome : requeue.outcome) == AttemptOutcome::kPreempted) {
      ++short_preempted;
    }
  }
  if (all < kMostCutOff && long_ones < kMostLongCutOff && short_preempted < kMostShortPreempted) return std::nullopt;
  return fmt::format(
      "the trial was cut off {} times in a row without saving a checkpoint of a later step; `trimtab retry` queues it "
      "again. The last time: {}",
      all, requeue.reason);
}

// A trial whose attempt was cut off through no fault of its own is queued again, and spends no retry.
Disposition disregarding_halt(const Trial& trial, const AttemptExit& ended, const Spec& spec) {
  using enum Exit::Cause;
  const Exit& exit = ended.exit;
  const auto cut_off = [&](AttemptOutcome outcome, std::string reason) {
    const Disposition requeue{.state = TrialState::kQueued, .reason = std::move(reason), .outcome = outcome};
    const auto why = reason_to_fail(trial, requeue, ended.time);
    return why ? Disposition{.reason = *why} : requeue;
  };
  switch (exit.cause) {
    case kLost: return cut_off(AttemptOutcome::kLost, "the attempt was lost: " + exit.detail);
    case kPreempted: return cut_off(AttemptOutcome::kPreempted, exit.detail);
    case kDiskFull: return cut_off(AttemptOutcome::kInterrupted, exit.detail);
    case kHostTrouble:
    case kNoCheckpoint: return cut_off(AttemptOutcome::kInterrupted, "the attempt could not start: " + exit.detail);
    case kStopped: return cut_off(AttemptOutcome::kInterrupted, "the agent on the trial's host was told to stop");
    case kTimedOut: return {.state = TrialState::kTimedOut, .reason = exit.detail};
    case kNotStarted: return {.reason = exit.detail, .worth_retrying = true};
    case kExited:
    case kSignaled: break;
  }
  if (!is_clean(exit)) return {.reason = failure_reason(exit, spec), .worth_retrying = true};
  if (const std::string& why = trial.attempts.back().pruned; !why.empty())
    return {.state = TrialState::kStopped, .reason = why};
  if (std::string missing = missing_objective(trial, spec); !missing.empty()) return {.reason = std::move(missing)};
  return {.state = TrialState::kSucceeded, .reason = "the trial ran to its end"};
}

// Whether the halt decides the trial's state, and not the exit. A success always stands. A failure stands unless the
// halt would have ended the trial for good.
bool halt_prevails(const Halt& halt, const Disposition& own) {
  if (own.state == TrialState::kSucceeded) return false;
  return own.state == TrialState::kQueued || halt.then > TrialState::kPaused;
}

}  // namespace

std::string missing_objective(const Trial& trial, const Spec& spec) {
  for (const Objective& objective : spec.objectives) {
    if (spec.lacks_objective() || trial.result.value(objective)) continue;
    return explain_missing(trial, objective.metric,
                           has_command(spec) ? "the command exited with code 0" : "the trial ended");
  }
  return "";
}

Outcome outcome_of(const Trial& trial, const AttemptExit& ended, const Spec& spec) {
  const Exit& exit = ended.exit;
  Disposition disposition = disregarding_halt(trial, ended, spec);
  if (const Attempt& attempt = trial.attempts.back(); !attempt.peers.empty() && !is_clean(exit)) {
    const Worker& worker = attempt.worker(ended.rank);
    const std::string& place = worker.node.empty() ? host_of(worker.placement) : worker.node;
    if (!ended.is_shared && exit.cause != Exit::Cause::kTimedOut && (ended.rank > 0 || attempt.pid != 0))
      disposition.reason =
          fmt::format("rank {}{}{}: {}", ended.rank, place.empty() ? "" : " on ", place, disposition.reason);
    // The other workers often fail or hang because one has exited too soon.
    if (ended.finished_rank && disposition.state != TrialState::kQueued)
      disposition.reason += fmt::format(" (rank {} had exited with code 0)", *ended.finished_rank);
  }
  StateChanged next{.retries_used = trial.retries_used};
  if (const auto& halt = trial.attempts.back().halt; halt && halt_prevails(*halt, disposition)) {
    disposition = {
        .state = halt->then,
        .reason = halt->reason,
        .outcome = halt->then == TrialState::kQueued ? AttemptOutcome::kInterrupted : outcome_for(halt->then)};
    next.predicted_loss = halt->predicted_loss;
  }
  next.state = disposition.state;
  next.reason = disposition.reason;
  if (disposition.worth_retrying && trial.retries_used < spec.limits.retries) {
    next.state = TrialState::kQueued;
    next.reason = fmt::format("retry {} of {}, since {}", ++next.retries_used, spec.limits.retries, disposition.reason);
  }
  return {
      .attempt = {.outcome = disposition.outcome.value_or(outcome_for(disposition.state)),
                  .reason = disposition.reason,
                  .exit_code = exit.cause == Exit::Cause::kExited ? std::optional(exit.code) : std::nullopt,
                  .stderr_tail = disposition.state == TrialState::kFailed || disposition.state == TrialState::kTimedOut
                                     ? valid_utf8(exit.stderr_tail)
                                     : "",
                  .unread_params = unread_params(trial, exit, spec)},
      .trial = std::move(next)};
}

std::optional<std::string> reason_to_end_run(const Trial& trial, Millis run_began) {
  const auto never_started = [run_began](const Attempt& attempt) {
    return attempt.end && attempt.started >= run_began && was_requeued(attempt) && !has_run(attempt);
  };
  const auto latest_first = std::views::reverse(trial.attempts);
  if (std::ranges::find_if_not(latest_first, never_started) - latest_first.begin() < kMostPlacementsWithoutStart)
    return std::nullopt;
  return fmt::format(
      "trial {} was placed {} times and never started; the last time: {}. No trial counts as failed for this. Fix the "
      "cause, then run the same command again",
      trial.id, kMostPlacementsWithoutStart, trial.reason);
}

}  // namespace trimtab
