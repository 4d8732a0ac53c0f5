#include "core/trial.h"

#include <algorithm>

namespace trimtab {

std::span<const std::string_view> names_of(AttemptOutcome /*any*/) {
  static const std::vector<std::string_view> kNames = [] {
    std::vector<std::string_view> names(kTrialStateNames.begin(), kTrialStateNames.end());
    names.insert(names.end(), {"interrupted", "lost", "preempted"});
    return names;
  }();
  return kNames;
}

std::optional<TrialState> trial_state_named(std::string_view name) {
  const auto* const found = std::ranges::find(kTrialStateNames, name);
  if (found == kTrialStateNames.end()) return std::nullopt;
  return static_cast<TrialState>(found - kTrialStateNames.begin());
}

std::optional<double> Checkpoint::value(std::string_view metric) const {
  return result.step_of(metric) == step ? metric_number(result.metrics[metric]) : std::nullopt;
}

bool Attempt::is_loading(const CheckpointId& checkpoint) const {
  return restore == checkpoint && (pid == 0 || std::ranges::count(peers, 0, &Worker::pid) > 0);
}

std::vector<AttemptKey> Trial::worker_keys() const {
  std::vector<AttemptKey> keys(static_cast<std::size_t>(attempts.back().size()), key());
  for (std::int64_t rank = 0; AttemptKey& one : keys) one.rank = rank++;
  return keys;
}

const Attempt* Trial::open_attempt() const {
  return attempts.empty() || attempts.back().end ? nullptr : &attempts.back();
}

const Checkpoint* Trial::latest_checkpoint() const {
  const auto latest = std::find_if(checkpoints.rbegin(), checkpoints.rend(),
                                   [](const Checkpoint& checkpoint) { return !checkpoint.surplus; });
  return latest == checkpoints.rend() ? nullptr : &*latest;
}

const Checkpoint* Trial::find_checkpoint(const CheckpointId& checkpoint) const {
  const auto found = std::ranges::find(checkpoints, checkpoint, &Checkpoint::id);
  return found == checkpoints.end() ? nullptr : &*found;
}

Progress Trial::progress_at(std::int64_t step, double loss) const {
  const auto saved = std::find_if(checkpoints.rbegin(), checkpoints.rend(),
                                  [step](const Checkpoint& checkpoint) { return checkpoint.step == step; });
  return {id, step, loss, saved == checkpoints.rend() ? "" : saved->id};
}

bool Trial::is_superseded(std::int64_t attempt, std::int64_t step) const {
  return attempt < std::ssize(attempts) &&
         std::any_of(
             attempts.begin() + attempt + 1, attempts.end(),
             [step](const Attempt& later) { return later.restore.empty() || step > later.from_step; });
}

bool Trial::is_past_final_step(std::int64_t attempt, std::int64_t step) const {
  if (attempt >= std::ssize(attempts)) return false;
  const std::optional<FinalStep>& last = attempts[static_cast<std::size_t>(attempt)].final_step;
  return last && step > last->step;
}

Millis duration_of(const Trial& trial, Millis now) {
  if (trial.is_as_imported()) return trial.since - trial.created;
  Millis duration = 0;
  for (const Trial& run : trial.runs) duration += duration_of(run, now);
  for (const Attempt& attempt : trial.attempts)
    duration += std::max<Millis>(0, (attempt.end ? attempt.ended : now) - attempt.started);
  return duration;
}

}  // namespace trimtab
