#include "core/trial.h"

#include <algorithm>
#include <cmath>

#include "core/name_index.h"

namespace trimtab {

std::optional<TrialState> trial_state_named(std::string_view name) {
  const auto* const found = std::ranges::find(kTrialStateNames, name);
  if (found == kTrialStateNames.end()) return std::nullopt;
  return static_cast<TrialState>(found - kTrialStateNames.begin());
}

void Result::add(std::int64_t report_step, const Value& report_metrics) {
  step = report_step;
  NameIndex<Member, &Member::key> metric_index;
  NameIndex<Range, &Range::metric> range_index;
  for (const auto& [name, value] : report_metrics.members()) {
    if (metrics.is_null()) metrics = Value::map();
    Member* latest = metric_index.find(metrics.as_map(), name);
    if (latest == nullptr) latest = &metrics.as_map().emplace_back(Member{.key = name});
    const auto previous = metric_number(latest->value);
    const auto number = metric_number(value);
    // A null or a word in place of a number is a gap in the curve, not its new end.
    if (previous && !number) continue;
    if (previous) {
      Range* range = range_index.find(ranges, name);
      if (range == nullptr) range = &ranges.emplace_back(Range{name, *previous, *previous});
      range->lowest = std::fmin(range->lowest, *number);
      range->highest = std::fmax(range->highest, *number);
    }
    latest->value = value;
  }
}

std::optional<double> Result::value(const Objective& objective) const {
  const auto range = std::ranges::find(ranges, objective.metric, &Range::metric);
  if (objective.take == Objective::Take::kLast || range == ranges.end())
    return metric_number(metrics[objective.metric]);
  return objective.goal == Objective::Goal::kMaximize ? range->highest : range->lowest;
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

bool Trial::counts(std::int64_t attempt, std::int64_t step) const {
  const auto own = static_cast<std::size_t>(attempt);
  if (own >= attempts.size()) return true;
  if (const auto& last = attempts[own].final_step; last && step > last->step) return false;
  return std::all_of(attempts.begin() + attempt + 1, attempts.end(),
                     [step](const Attempt& later) { return !later.restore.empty() && step <= later.from_step; });
}

}  // namespace trimtab
