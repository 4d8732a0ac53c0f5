#include "engine/steps.h"

#include <algorithm>

namespace trimtab {
namespace {

std::int64_t after(std::int64_t step) { return step < INT64_MAX ? step + 1 : step; }

// A clone's first checkpoint is its donor's.
std::optional<std::int64_t> last_saved_step(const Trial& trial) {
  if (const Checkpoint* latest = trial.latest_checkpoint()) return latest->step;
  const Attempt& attempt = trial.attempts.back();
  return attempt.restore.empty() ? std::nullopt : std::optional(attempt.from_step);
}

// Whether a value of the objective that names no step is a summary of the earlier steps, and not a further step. It is
// a summary when it follows several passes, a value whose step went back, or numbered steps that have reached
// `max_step`.
bool sums_up(const Result& result, const Objective& objective, std::optional<std::int64_t> max_step) {
  const Series* series = result.series_of(objective.metric);
  if (series == nullptr) return false;
  return series->went_back_from || (series->passes > 0 && series->unnumbered >= series->usual_unnumbered) ||
         (max_step && series->step >= *max_step && series->unnumbered == 0 && series->count > 0);
}

}  // namespace

bool has_objective(const Value& metrics, const Spec& spec) {
  if (spec.lacks_objective()) return !metrics.members().empty();
  return metric_number(metrics[spec.objectives.front().metric]).has_value();
}

std::int64_t implicit_step(const Trial& trial, const Reported& report, const Spec& spec,
                           std::optional<std::int64_t> max_step) {
  const Result& result = trial.result;
  const std::string& metric = spec.objectives.front().metric;
  const auto valued = spec.lacks_objective() ? std::optional(result.step) : result.step_of(metric);
  const auto saved = last_saved_step(trial);
  const bool saves = !report.checkpoint.empty();
  // Under some protocols' population training, each round may report nothing but its result.
  if (report.final && spec.protocols.any(&ProtocolTraits::result_is_a_step) && !result.final &&
      result.step == trial.attempts.back().from_step)
    return after(result.step);
  if (report.final || !has_objective(report.metrics, spec)) {
    const std::int64_t latest = valued == 0 ? result.step : std::max<std::int64_t>(result.step, 1);
    return saves && saved == latest && !report.final ? after(latest) : latest;
  }
  if (sums_up(result, spec.objectives.front(), max_step)) return valued.value_or(0);
  if (saved && saved > valued && !saves) return *saved;
  return std::max(after(valued.value_or(0)), saves ? after(saved.value_or(0)) : 0);
}

bool is_on_curve(const Result& result, const StepMark& mark, const Objective& objective) {
  const std::int64_t step = mark.step;
  const Series* series = result.series_of(objective.metric);
  if (mark.new_pass) return false;
  if (series == nullptr) return step >= result.step_of(objective.metric);
  if (step < series->step) return series->resumed && !mark.restored;
  if (step == series->step && (mark.unnumbered || (step > 1 && series->setbacks != result.setbacks))) return false;
  if (series->passes == 0 && !series->went_back_from) return true;
  return objective.passes == Objective::Passes::kLast && step > series->furthest;
}

std::optional<std::int64_t> open_step(const Result& result, const Objective& objective) {
  const Series* series = result.series_of(objective.metric);
  return series != nullptr && series->provisional && result.step <= series->step ? std::optional(series->step)
                                                                                 : std::nullopt;
}

}  // namespace trimtab
