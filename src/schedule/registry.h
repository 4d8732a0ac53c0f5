#pragma once
#include <memory>
#include <string>

#include "schedule/scheduler.h"
#include "search/option_schemas.h"

namespace trimtab::schedule {

// A scheduler that users can name: its schema and its factory. scheduler.cpp lists them all.
struct SchedulerKind {
  ComponentSchema schema;
  // `options` has its defaults filled in.
  std::unique_ptr<Scheduler> (*make)(const Value& options, const ScheduleProblem& problem) = nullptr;
};

template <typename Algorithm>
std::unique_ptr<Scheduler> construct(const Value& options, const ScheduleProblem& problem) {
  return std::make_unique<Algorithm>(options, problem);
}

// Each is defined in the file of its name, except bohb_kind, which is in hyperband.cpp.
SchedulerKind auto_kind();
SchedulerKind median_kind();
SchedulerKind bandit_kind();
SchedulerKind truncation_kind();
SchedulerKind asha_kind();
SchedulerKind bands_kind();
SchedulerKind hyperband_kind();
SchedulerKind bohb_kind();
SchedulerKind curve_kind();
SchedulerKind pbt_kind();
SchedulerKind pb2_kind();

// An integer option whose maximum admits any step number.
OptionSchema whole_option(std::string name, Value fallback, double min, std::string help);
OptionSchema max_step_option();
OptionSchema goal_option();
OptionSchema min_step_option();

// The options `interval` and `delay`, and the decision steps that they give: multiples of `interval`, from `delay` on.
OptionSchema interval_option();
OptionSchema delay_option();
DecisionSteps regular_steps(std::string_view scheduler, const Value& options);

// Throws InputError unless the option of this name is below max_step, where both are given.
void check_below_max_step(std::string_view scheduler, const Value& options, std::string_view name);

}  // namespace trimtab::schedule
