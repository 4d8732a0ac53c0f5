#include "session/study_spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/load.h"
#include "core/error.h"
#include "core/json.h"
#include "engine/advisor.h"
#include "schedule/scheduler.h"
#include "search/searcher.h"
#include "session/session.h"

namespace trimtab {
namespace {

// Returns the setting, which must be one of the words.
std::string one_of(const Value& given, std::string_view setting, const std::vector<std::string>& words) {
  if (given.is_string() && std::ranges::count(words, given.as_string()) > 0) return given.as_string();
  const std::string but_last = join(std::span(words).first(words.size() - 1), "', '");
  throw InputError(fmt::format("{} must be '{}' or '{}' (found {})", setting, but_last, words.back(), to_json(given)));
}

std::vector<Objective> objectives_of(const Value& settings) {
  const std::string take = one_of(settings["take"], "take", {"last", "best", "mean"});
  const std::string passes = settings["passes"].is_null() ? "" : one_of(settings["passes"], "passes", {"mean", "last"});
  std::vector<Objective> objectives;
  for (const auto& [metric, goal] : settings["goals"].members()) {
    const bool maximize = one_of(goal, "goal", {"minimize", "maximize"}) == "maximize";
    objectives.push_back({.metric = metric,
                          .goal = maximize ? Objective::Goal::kMaximize : Objective::Goal::kMinimize,
                          .take = take_named(take),
                          .passes = passes_named(passes)});
  }
  if (objectives.empty()) throw InputError("goal is empty: give 'minimize' or 'maximize' for each objective");
  return objectives;
}

Constraint constraint_of(const Value& text) {
  const auto constraint = text.is_string() ? Constraint::parse(text.as_string()) : std::nullopt;
  if (constraint) return *constraint;
  throw InputError(fmt::format("a constraint must look like 'latency_ms <= 20' (found {})", to_json(text)));
}

// A study holds no checkpoints, so it cannot resume a trial or copy one.
void check_scheduler_only_stops(const Spec& spec) {
  const Component& scheduler = spec.scheduler;
  const bool pauses =
      scheduler.name == "hyperband" || scheduler.name == "bohb" || scheduler.options["promote"].is_true();
  if (!pauses && !scheduler_traits({.spec = spec}).clones) return;
  throw InputError(fmt::format(
      "the scheduler '{}' pauses or copies trials here, which takes the checkpoints of `trimtab run`; in a Study, use "
      "one that only stops them, such as 'auto', 'asha' or 'median'",
      scheduler.name));
}

std::string describe_goals(const std::vector<Objective>& objectives) {
  std::vector<std::string> parts;
  parts.reserve(objectives.size());
  for (const Objective& objective : objectives) {
    parts.push_back(fmt::format("{} the {} '{}'",
                                objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize",
                                name_of(objective.take), printable(objective.metric)));
  }
  return join(parts, " and ");
}

}  // namespace

Spec study_spec(const Value& space, const Value& settings) {
  Spec spec{.name = settings.at("name").as_string(), .objectives = objectives_of(settings), .space = load_space(space)};
  for (const Value& text : settings["constraints"].items()) spec.constraints.push_back(constraint_of(text));
  spec.search = load_component(settings["search"], "search", searcher_schemas(), spec.space);
  spec.scheduler = load_component(settings["scheduler"], "scheduler", scheduler_schemas(), spec.space);
  const Value& seed = settings["seed"];
  if (!seed.is_null() && !seed.is_int()) throw InputError("seed must be a whole number (found " + to_json(seed) + ")");
  spec.seed = seed.maybe_int();
  check_scheduler_only_stops(spec);
  if (spec.objectives.size() > 1 && !find_schema(searcher_schemas(), spec.search.name)->several_objectives) {
    throw InputError(
        fmt::format("the searcher '{}' takes one objective; for several use auto, tpe or nsga2", spec.search.name));
  }
  return spec;
}

Configuration study_configuration(Spec spec, const Experiment& stored) {
  Configuration configuration;
  if (stored.is_configured()) {
    const Spec& before = stored.spec();
    if (has_command(before)) {
      throw InputError("this folder holds a sweep of `trimtab run`, which a Study must not change; choose another dir");
    }
    if (!stored.trials().empty() && describe_goals(before.objectives) != describe_goals(spec.objectives)) {
      throw InputError(fmt::format("the study in this folder is to {}, not to {}; keep its goal, or choose another dir",
                                   describe_goals(before.objectives), describe_goals(spec.objectives)));
    }
    configuration = stored.configuration();
    keep_passes(before, spec);
  } else {
    configuration.experiment_id = new_experiment_id();
    configuration.seed = default_seed(configuration.experiment_id);
  }
  configuration.seed = spec.seed.value_or(configuration.seed);
  configuration.spec = std::move(spec);
  return configuration;
}

}  // namespace trimtab
