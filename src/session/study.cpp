#include "session/study.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/load.h"
#include "config/rules_reader.h"
#include "core/error.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "core/ranking.h"
#include "dialects/dialects.h"
#include "document/words.h"
#include "engine/advisor.h"
#include "os/file.h"
#include "schedule/scheduler.h"
#include "search/importance.h"
#include "search/prior_report.h"
#include "search/searcher.h"
#include "session/sources.h"
#include "verdict/verdict.h"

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

Constraint constraint_of(const Value& text, const Space& space) {
  if (const std::string objection = config::objection_to_constraint(to_text(text), space); !objection.empty())
    throw InputError(objection);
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
  const auto describe = [](const Objective& objective) {
    return fmt::format("{} the {} '{}'", objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize",
                       name_of(objective.take), printable(objective.metric));
  };
  return join(names_by(objectives, describe), " and ");
}

// Checks the settings. `space` is in the native form. Throws InputError.
Spec study_spec(const Value& space, const Value& settings) {
  Spec spec{.name = settings.at("name").as_string(),
            .objectives = objectives_of(settings),
            .space = load_space(space, settings["rules"])};
  for (const Value& text : settings["constraints"].items()) spec.constraints.push_back(constraint_of(text, spec.space));
  spec.search = load_component(settings["search"], "search", searcher_schemas(), spec.space);
  spec.scheduler = load_component(settings["scheduler"], "scheduler", scheduler_schemas(), spec.space);
  const Value& seed = settings["seed"];
  if (!seed.is_null() && !seed.is_int()) throw InputError("seed must be a whole number (found " + to_json(seed) + ")");
  spec.seed = seed.maybe_int();
  check_scheduler_only_stops(spec);
  load_study_keys(settings["keys"], spec);
  if (spec.objectives.size() > 1 && !find_schema(searcher_schemas(), spec.search.name)->several_objectives) {
    throw InputError(
        fmt::format("the searcher '{}' takes one objective; for several use auto, tpe or nsga2", spec.search.name));
  }
  return spec;
}

// The configuration with which a study begins or continues the stored experiment, which may be empty. Throws InputError
// if that experiment is a sweep of `trimtab run`, or if its results would come to mean something else.
Configuration study_configuration(Spec spec, Value::List sources, const Experiment& stored) {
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
    check_change_of_repeat(stored, spec.repeat);
  } else {
    configuration.experiment_id = new_experiment_id();
    configuration.seed = default_seed(configuration.experiment_id);
  }
  configuration.seed = spec.seed.value_or(configuration.seed);
  configuration.spec = std::move(spec);
  configuration.sources = std::move(sources);
  return configuration;
}

}  // namespace

// The settings are checked first, so that bad ones leave no folder behind.
Study::Study(const Value& settings)
    : Study(study_spec(native_space(settings["space"]), settings), settings["dir"].string_or_empty(),
            !settings["passes"].is_null()) {}

Study::Study(const Spec& spec, const std::string& dir, bool expects_passes)
    : Study(spec,
            spec.learn_from.empty()
                ? Value::List()
                : stored_form_of(learn_sources(spec, {.folder = os::current_directory(), .state_dir = dir})),
            dir, expects_passes) {}

Study::Study(Spec spec, Value::List sources, const std::string& dir, bool expects_passes)
    : session_(dir.empty() ? Session::in_memory() : Session(dir, Holder::Role::kStudy)),
      driver_(session_.engine(),
              std::make_shared<Configuration>(study_configuration(std::move(spec), std::move(sources), experiment())),
              expects_passes) {
  Journal* journal = driver_.has_scheduler() ? session_.journal() : nullptr;
  driver_.brief_advisors(journal != nullptr ? journal->learning_curves(experiment()) : std::vector<Progress>());
  session_.store();
}

Value Study::ask() {
  const Trial* run = driver().ask();
  session_.store();
  if (run == nullptr) return Value::map({{"ended", driver_.end_reason()}, {"exhausted", driver_.is_exhausted()}});
  Value fields = view(*run);
  if (run->role) fields.set("run", run_number(run->id));
  return fields;
}

TrialId Study::run_meant_by(const Value& which) const {
  const Trial& trial = experiment().trial(which.at("id").as_int());
  if (const auto run = which["run"].maybe_int()) return run_id(trial.id, *run);
  const auto is_open = [](const Trial& run) { return run.state == TrialState::kRunning; };
  const auto open = std::ranges::find_if(trial.runs, is_open);
  if (std::ranges::count_if(trial.runs, is_open) > 1)
    throw InputError(fmt::format("trial {} has several open runs: pass what ask() returned, not its id", trial.id));
  return open != trial.runs.end() ? open->id : trial.id;
}

bool Study::report(const Value& which, std::int64_t step, const Value& metrics) {
  const bool ends = driver().report(run_meant_by(which), step, metrics);
  session_.store();
  return ends;
}

Value Study::tell(const Value& which, const Value& metrics) {
  driver().tell(run_meant_by(which), metrics);
  session_.store();
  return trial(which.at("id").as_int());
}

Value Study::abandon(const Value& which, TrialState state, const std::string& reason) {
  driver().abandon(run_meant_by(which), state, reason);
  session_.store();
  return trial(which.at("id").as_int());
}

void Study::confirm(const Value& runs, const std::string& parameter) {
  driver().request_race({runs.maybe_int(), parameter});
  session_.store();
}

Value Study::add(const Params& params, const Value& metrics) {
  if (!params.is_map()) throw InputError("params must be a dict (found " + to_json(params) + ")");
  const Trial& trial = driver().add(params_for_storage(experiment().spec().space, params), metrics);
  session_.store();
  return view(trial);
}

void Study::close() {
  if (closed_) return;
  driver().end_run();
  session_.store();
  session_.check_journal();
  closed_ = true;
  session_.close();
}

AskAndTell& Study::driver() {
  if (closed_) throw InputError("this study is closed; make a new Study with the same dir to go on");
  driver_.set_time(os::now_ms());
  return driver_;
}

Value Study::view(const Trial& trial) const {
  Value::List values;
  for (const Objective& objective : experiment().spec().objectives) values.emplace_back(trial.result.value(objective));
  Value fields = Value::map({{"id", trial_of(trial.id)},
                             {"state", name_of(trial.state)},
                             {"reason", trial.reason},
                             {"source", name_of(trial.source)},
                             {"value", values.front()},
                             {"values", values},
                             {"step", step_shown(trial, experiment().spec())},
                             {"duration", static_cast<double>(duration_of(trial, os::now_ms())) / 1000},
                             {"metrics", trial.result.metrics.members()},
                             {"feasible", is_feasible(trial, experiment().spec())}});
  fields.set("params", params_for_trial(experiment().spec().space, params_of_run(trial)));
  const auto interval = interval_of(trial, experiment());
  fields.set("interval", interval ? Value::list({interval->low, interval->high}) : Value());
  Value runs = Value::list();
  for (const Trial& run : runs_of(trial)) {
    if (trial.role || (run.attempts.empty() && !run.is_live())) continue;
    runs.push(Value::map({{"params", params_for_trial(experiment().spec().space, params_of_run(run))},
                          {"value", run.result.value(experiment().spec().objectives.front())},
                          {"state", name_of(run.state)},
                          {"purpose", name_of(run.role ? run.role->purpose : RunPurpose::kSearch)}}));
  }
  fields.set("runs", std::move(runs));
  return fields;
}

Value Study::trials() const {
  Value views = Value::list();
  for (const Trial& trial : experiment().trials()) views.push(view(trial));
  return views;
}

Value Study::best() const {
  const Trial* trial = best_trial(experiment());
  return trial == nullptr ? Value() : view(*trial);
}

Value Study::pareto() const {
  Value views = Value::list();
  for (const Trial* trial : pareto_front(experiment())) views.push(view(*trial));
  return views;
}

Value Study::verdict() const { return verdict::findings_of(verdict::reader_of(experiment(), os::now_ms())); }

Value Study::priors() const {
  return report_priors(experiment().configuration(), experiment().next_id(),
                       [this](TrialId id) { return experiment().trial(id); });
}

Value Study::sources_warning() const {
  return unused_sources_warning(experiment().spec(), !experiment().configuration().sources.empty());
}

Value Study::importance(std::size_t objective) const {
  Value shares = Value::map();
  for (const auto& [name, share, note] : parameter_importance(experiment(), objective)) shares.set(name, share);
  return shares;
}

}  // namespace trimtab
