#include "verdict/compute.h"

#include <algorithm>
#include <cmath>

#include "core/runs.h"
#include "verdict/evidence.h"

namespace trimtab::verdict {

void ComputeTally::add(const Trial& trial) {
  const std::int64_t runs_before = sums_.runs;
  for (const Trial& run : runs_of(trial)) add_run(run, trial);
  if (trial.state == TrialState::kStopped && lacks_runs(trial, *spec_))
    sums_.skipped_runs += std::max<std::int64_t>(0, std::ssize(spec_->repeat.values) - (sums_.runs - runs_before));
  if (sums_.runs > runs_before) ++sums_.trials;
  if (trial.origin) replaced_.insert(trial.origin->replaces);
}

void ComputeTally::add_run(const Trial& run, const Trial& trial) {
  if (run.attempts.empty()) return;
  ++sums_.runs;
  double seconds = 0;
  for (const Attempt& attempt : run.attempts) {
    const double own = static_cast<double>(std::max<Millis>(0, (attempt.end ? attempt.ended : now_) - attempt.started));
    seconds += own / 1000;
    sums_.gpu_spent += own / 1000 * attempt.placement.resources.gpus * static_cast<double>(attempt.size());
  }
  sums_.spent += seconds;
  if (run.state == TrialState::kFailed) sums_.failed += seconds;
  if (run.state == TrialState::kStopped)
    stopped_.push_back({trial.id, trial.origin ? trial.origin->step : 0, run.result.step, seconds});
  if (run.state != TrialState::kSucceeded || trial.origin) return;
  full_steps_.push_back(static_cast<double>(run.result.step));
  spent_on_full_ += seconds;
}

// A stopped run would have gone on at its own pace. That pace includes its start-up, which would count once for each
// step, so the full runs' duration caps the estimate. A trial that a clone replaced saved nothing.
Compute ComputeTally::total(double factor) const {
  Compute total = sums_;
  const bool is_known = !full_steps_.empty();
  const double full = is_known ? spent_on_full_ / static_cast<double>(full_steps_.size()) : 0;
  const double final_step =
      spec_->scheduler.options["max_step"].maybe_number().value_or(is_known ? median_of(full_steps_) : 0);
  double saved = full * static_cast<double>(total.skipped_runs);
  for (const StoppedRun& run : stopped_) {
    if (replaced_.contains(run.trial)) continue;
    ++total.stopped_early;
    const auto done = static_cast<double>(run.last_step - run.first_step);
    const double left = final_step - static_cast<double>(run.last_step);
    if (done > 0) saved += std::max(0.0, std::min(run.seconds * left / done, full - run.seconds));
  }
  if (is_known) total.saved = saved * factor;
  for (double* seconds : {&total.spent, &total.gpu_spent, &total.failed}) *seconds *= factor;
  for (std::int64_t* count : {&total.trials, &total.runs, &total.stopped_early, &total.skipped_runs})
    *count = std::llround(static_cast<double>(*count) * factor);
  return total;
}

}  // namespace trimtab::verdict
