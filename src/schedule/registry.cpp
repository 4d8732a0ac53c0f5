#include "schedule/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"

namespace trimtab::schedule {

OptionSchema whole_option(std::string name, Value fallback, double min, std::string help) {
  // The upper bound keeps all arithmetic on steps exact, in doubles too.
  OptionSchema option = number_option(std::move(name), std::move(fallback), min, 1e15, std::move(help));
  option.type = OptionSchema::Type::kInt;
  return option;
}

OptionSchema max_step_option() {
  return whole_option("max_step", {}, 1, "the step at which a trial is complete, and is ended as succeeded");
}

OptionSchema goal_option() {
  return {.name = "goal",
          .type = OptionSchema::Type::kText,
          .choices = {"minimize", "maximize"},
          .help = "for curves that run the other way than the final result"};
}

OptionSchema min_step_option() { return whole_option("min_step", 1, 1, "no trial is judged before this step"); }

OptionSchema interval_option() {
  return whole_option("interval", 1, 1, "judge at the steps that are multiples of this");
}

OptionSchema delay_option() { return whole_option("delay", 0, 0, "judge no earlier than this step"); }

DecisionSteps regular_steps(std::string_view scheduler, const Value& options) {
  check_below_max_step(scheduler, options, "interval");
  check_below_max_step(scheduler, options, "delay");
  const std::int64_t interval = options["interval"].as_int();
  const std::int64_t skipped = std::max<std::int64_t>(options["delay"].as_int() - 1, 0) / interval;
  return {.first = (skipped + 1) * interval, .every = interval};
}

void check_below_max_step(std::string_view scheduler, const Value& options, std::string_view name) {
  const auto max_step = options["max_step"].maybe_int();
  const auto step = options[name].maybe_int();
  if (!max_step || !step || *step < *max_step) return;
  throw InputError(
      fmt::format("scheduler '{0}' would never judge a trial, because '{1}' ({2}) is not below "
                  "'max_step' ({3}); lower '{1}' or raise 'max_step'",
                  scheduler, name, *step, *max_step));
}

}  // namespace trimtab::schedule
