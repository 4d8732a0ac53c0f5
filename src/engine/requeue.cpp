#include "engine/requeue.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace trimtab {
namespace {

// Limits on the attempts in a row that ran and were cut off. Long attempts waste the most. A real queue seldom preempts
// short ones, so those more likely cause their own end.
constexpr std::int64_t kMostCutOff = 100;
constexpr std::int64_t kMostLongCutOff = 30;
constexpr std::int64_t kMostShortPreempted = 10;
constexpr Millis kShortAttempt = 60'000;
constexpr std::int64_t kMostPlacementsWithoutStart = 100;

bool has_run(const Attempt& attempt) {
  return attempt.pid != 0 && std::ranges::count(attempt.peers, 0, &Worker::pid) == 0;
}

bool was_requeued(const Attempt& attempt) {
  return !attempt.end || attempt.end->outcome >= AttemptOutcome::kInterrupted;
}

}  // namespace

std::optional<Requeue> requeue_for(const Exit& exit) {
  switch (exit.cause) {
    case Exit::Cause::kLost: return Requeue{AttemptOutcome::kLost, "the attempt was lost: " + exit.detail};
    case Exit::Cause::kPreempted: return Requeue{AttemptOutcome::kPreempted, exit.detail};
    case Exit::Cause::kDiskFull: return Requeue{AttemptOutcome::kInterrupted, exit.detail};
    case Exit::Cause::kHostTrouble:
    case Exit::Cause::kNoCheckpoint: return Requeue{AttemptOutcome::kInterrupted, "the attempt could not start: " + exit.detail};
    case Exit::Cause::kStopped: return Requeue{AttemptOutcome::kInterrupted, "the agent on the trial's host was told to stop"};
    case Exit::Cause::kExited:
    case Exit::Cause::kSignaled:
    case Exit::Cause::kTimedOut:
    case Exit::Cause::kNotStarted: break;
  }
  return std::nullopt;
}

std::optional<std::string> reason_to_fail(const Trial& trial, const Requeue& requeue, Millis now) {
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
