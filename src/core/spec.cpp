#include "core/spec.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace trimtab {
namespace {

constexpr std::array<std::string_view, 5> kKinds = {"float", "int", "normal", "choice", "constant"};

Value to_value(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  Value stored = Value::map({{"type", kKinds.at(static_cast<std::size_t>(parameter.kind))}});
  if (parameter.kind == Kind::kChoice) {
    stored.set("values", parameter.values);
  } else if (parameter.kind == Kind::kConstant) {
    stored.set("value", parameter.values.at(0));
  } else if (parameter.kind == Kind::kNormal) {
    stored.set("mean", parameter.mean);
    stored.set("sd", parameter.sd);
  } else {
    stored.set("low", parameter.low_value());
    stored.set("high", parameter.high_value());
  }
  if (parameter.log) stored.set("log", true);
  if (parameter.step > 0) {
    stored.set(parameter.rounded ? "round" : "step",
               parameter.kind == Kind::kInt ? Value(static_cast<std::int64_t>(parameter.step)) : Value(parameter.step));
  }
  if (!parameter.nest.empty()) stored.set("nest", parameter.nest);
  if (parameter.spread) stored.set("spread", true);
  if (!parameter.argument.is_null()) stored.set("argument", parameter.argument);
  Value when;
  for (const Condition& condition : parameter.when) when.set(condition.parent, condition.any_of);
  if (!when.is_null()) stored.set("when", when);
  return stored;
}

Parameter parameter_from_value(const std::string& name, const Value& stored) {
  const auto* const kind = std::ranges::find(kKinds, stored.at("type").as_string());
  if (kind == kKinds.end()) throw FormatError("unknown type of parameter: " + stored.at("type").as_string());
  Parameter parameter{.name = name,
                      .kind = static_cast<Parameter::Kind>(kind - kKinds.begin()),
                      .low = stored["low"].maybe_number().value_or(0),
                      .high = stored["high"].maybe_number().value_or(0),
                      .mean = stored["mean"].maybe_number().value_or(0),
                      .sd = stored["sd"].maybe_number().value_or(1),
                      .log = stored["log"].is_true(),
                      .step = stored[stored.find("round") != nullptr ? "round" : "step"].maybe_number().value_or(0),
                      .values = stored["values"].items(),
                      .rounded = stored.find("round") != nullptr,
                      .nest = stored["nest"].items(),
                      .spread = stored["spread"].is_true(),
                      .argument = stored["argument"]};
  if (parameter.kind == Parameter::Kind::kInt)
    parameter.set_whole_bounds(stored.at("low").as_whole(), stored.at("high").as_whole());
  if (parameter.kind == Parameter::Kind::kConstant) parameter.values.push_back(stored.at("value"));
  for (const auto& [parent, values] : stored["when"].members()) parameter.when.push_back({parent, values.as_list()});
  return parameter;
}

Value to_value(const std::vector<NamedText>& texts) {
  Value stored = Value::map();
  for (const auto& [name, text] : texts) stored.set(name, text);
  return stored;
}

std::vector<NamedText> texts_from_value(const Value& stored) {
  std::vector<NamedText> texts;
  for (const auto& [name, text] : stored.members()) texts.push_back({name, text.as_string()});
  return texts;
}

Value to_value(const Component& component) {
  return Value::map({{"name", component.name}, {"options", component.options}});
}

Component component_from_value(const Value& stored) { return {stored.at("name").as_string(), stored.at("options")}; }

Value to_value(const Limits& limits) {
  return Value::map({{"trials", limits.trials},
                     {"concurrency", limits.concurrency},
                     {"time", limits.time},
                     {"drain", limits.drain},
                     {"trial_time", limits.trial_time},
                     {"retries", limits.retries},
                     {"grace", limits.grace},
                     {"failures", limits.failures},
                     {"log_size", limits.log_bytes}});
}

Limits limits_from_value(const Value& stored) {
  return {.trials = stored["trials"].maybe_int(),
          .concurrency = stored["concurrency"].maybe_int(),
          .time = stored["time"].maybe_int(),
          .drain = stored["drain"].is_true(),
          .trial_time = stored["trial_time"].maybe_int(),
          .retries = stored.at("retries").as_int(),
          .grace = stored.at("grace").as_int(),
          .failures = stored.at("failures").as_int(),
          .log_bytes = stored.at("log_size").as_int()};
}

Value to_value(const Objective& objective) {
  Value stored = Value::map({{"metric", objective.metric},
                             {"goal", objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize"},
                             {"take", name_of(objective.take)}});
  if (objective.passes != Objective::Passes::kUnset) stored.set("passes", name_of(objective.passes));
  if (objective.starts_over) stored.set("starts_over", true);
  return stored;
}

Objective objective_from_value(const Value& stored) {
  return {.metric = stored.at("metric").as_string(),
          .goal = stored.at("goal") == "maximize" ? Objective::Goal::kMaximize : Objective::Goal::kMinimize,
          .take = take_named(stored.at("take").as_string()),
          .passes = passes_named(stored["passes"].string_or_empty()),
          .starts_over = stored["starts_over"].is_true()};
}

constexpr std::string_view kBeforeParameter = "${{ params.";
constexpr std::string_view kAfterParameter = " }}";

Value to_value(const WorkerCount& workers) {
  if (workers.parameter.empty()) return workers.fixed;
  return std::string(kBeforeParameter).append(workers.parameter).append(kAfterParameter);
}

WorkerCount workers_from_value(const Value& stored) {
  if (!stored.is_string()) return {.fixed = stored.maybe_int().value_or(1)};
  const std::string& text = stored.as_string();
  const std::size_t length = text.size() - kBeforeParameter.size() - kAfterParameter.size();
  return {.parameter = text.substr(kBeforeParameter.size(), length)};
}

// Among them are the fewest and the most.
std::vector<std::int64_t> extreme_counts(const WorkerCount& workers, const Space& space) {
  const auto index = space.index_of(workers.parameter);
  if (!index) return {workers.fixed};
  const Parameter& parameter = space[*index];
  std::vector<std::int64_t> counts(parameter.when.empty() ? 0 : 1, 1);
  for (const Value& value : parameter.values) counts.push_back(value.as_int());
  if (!parameter.is_numeric()) return counts;
  for (const double end : {parameter.low, parameter.high})
    counts.push_back(static_cast<std::int64_t>(parameter.snap(end)));
  return counts;
}

Value metrics_of(const Spec& spec) {
  Value metrics = Value::map({{"patterns", to_value(spec.metric_patterns)}});
  for (const Protocol& protocol : all_protocols()) metrics.set(protocol.name, spec.protocols.has(protocol.name));
  return metrics;
}

}  // namespace

std::int64_t WorkerCount::of(const Params& params) const {
  return parameter.empty() || !params[parameter].is_int() ? fixed : std::max(fixed, params[parameter].as_int());
}

std::int64_t WorkerCount::fewest(const Space& space) const { return std::ranges::min(extreme_counts(*this, space)); }
std::int64_t WorkerCount::most(const Space& space) const { return std::ranges::max(extreme_counts(*this, space)); }

Value to_value(const Space& space) {
  Value stored = Value::map();
  for (const Parameter& parameter : space.parameters()) stored.set(parameter.name, to_value(parameter));
  return stored;
}

Space space_from_value(const Value& stored) {
  std::vector<Parameter> parameters;
  for (const auto& [name, parameter] : stored.members()) parameters.push_back(parameter_from_value(name, parameter));
  return Space(std::move(parameters));
}

Value to_value(const Spec& spec) {
  Value inputs = Value::map();
  for (const Input& input : spec.inputs) {
    inputs.set(input.name, input.path.empty() ? Value::map({{"value", input.literal}})
                                              : Value::map({{"path", input.path}, {"shared", input.shared}}));
  }
  Value objectives = Value::list();
  for (const Objective& objective : spec.objectives) objectives.push(to_value(objective));
  Value constraints = Value::list();
  for (const Constraint& constraint : spec.constraints) constraints.push(constraint.text());

  Value stored;
  stored.set("name", spec.name);
  stored.set("command", spec.command.words.empty() ? Value(spec.command.line) : Value::list_of(spec.command.words));
  stored.set("setup", Value::list_of(spec.setup));
  stored.set("env", to_value(spec.env));
  stored.set("inputs", std::move(inputs));
  stored.set("outputs", Value::list_of(spec.outputs));
  stored.set("code", Value::list_of(spec.code));
  stored.set("workdir", Value::map({{"path", spec.workdir}, {"shared", spec.workdir_shared}}));
  stored.set("ignore_file", spec.ignore_file);
  stored.set("shared", Value::list_of(spec.shared));
  stored.set("strict_shell", spec.strict_shell);
  stored.set(
      "template",
      Value::map({{"path", spec.template_path}, {"document", spec.template_document}, {"text", spec.template_text}}));
  stored.set("params_format", spec.params_format);
  stored.set("metrics", metrics_of(spec));
  stored.set("objective", std::move(objectives));
  stored.set("constraints", std::move(constraints));
  stored.set("space", to_value(spec.space));
  stored.set("start_with", spec.start_with);
  stored.set("search", to_value(spec.search));
  stored.set("scheduler", to_value(spec.scheduler));
  stored.set("seed", spec.seed);
  stored.set("limits", to_value(spec.limits));
  stored.set("resources", Value::map({{"gpus", spec.resources.gpus},
                                      {"cpus", spec.resources.cpus},
                                      {"memory", spec.resources.memory_bytes},
                                      {"workers", to_value(spec.workers)}}));
  stored.set("checkpoints", Value::map({{"keep", spec.checkpoints.keep},
                                        {"by", spec.checkpoints.by_objective ? "best" : "latest"},
                                        {"keep_trials", spec.checkpoints.keep_trials}}));
  Value& executors = stored.set("executor", Value::list());
  for (const Component& executor : spec.executors) executors.push(to_value(executor));
  return stored;
}

void keep_passes(const Spec& previous, Spec& next) {
  next.objectives.front().starts_over = previous.objectives.front().starts_over;
  if (previous.objectives.front().passes != Objective::Passes::kLast) return;
  for (Objective& objective : next.objectives) {
    if (objective.passes == Objective::Passes::kUnset) objective.passes = Objective::Passes::kLast;
  }
}

bool leaves_this_machine(const Spec& spec) {
  return std::ranges::any_of(spec.executors, [](const Component& executor) { return executor.name != "local"; });
}

Spec spec_from_value(const Value& stored) {
  Spec spec;
  spec.name = stored.at("name").as_string();
  const Value& command = stored.at("command");
  spec.command = command.is_list() ? Command{.words = command.strings()} : Command{.line = command.as_string()};
  spec.setup = stored["setup"].strings();
  spec.env = texts_from_value(stored["env"]);
  for (const auto& [name, input] : stored["inputs"].members()) {
    spec.inputs.push_back({name, input["path"].string_or_empty(), input["shared"].is_true(), input["value"]});
  }
  spec.outputs = stored["outputs"].strings();

  for (const Protocol& protocol : all_protocols()) {
    if (stored["metrics"][protocol.name].is_true()) spec.protocols.names.emplace_back(protocol.name);
  }
  spec.code = stored["code"].strings();
  spec.workdir = stored["workdir"]["path"].string_or_empty();
  spec.workdir_shared = stored["workdir"]["shared"].is_true();
  spec.ignore_file = stored["ignore_file"].string_or_empty();
  spec.shared = stored["shared"].strings();
  spec.strict_shell = stored["strict_shell"].is_true();
  spec.template_path = stored["template"]["path"].string_or_empty();
  spec.template_document = stored["template"]["document"];
  spec.template_text = stored["template"]["text"].string_or_empty();
  spec.params_format = stored.at("params_format").as_string();
  spec.metric_patterns = texts_from_value(stored["metrics"]["patterns"]);
  for (const Value& objective : stored.at("objective").items())
    spec.objectives.push_back(objective_from_value(objective));
  for (const std::string& text : stored["constraints"].strings()) {
    const auto constraint = Constraint::parse(text);
    if (!constraint) throw FormatError("not a constraint: " + text);
    spec.constraints.push_back(*constraint);
  }
  spec.space = space_from_value(stored.at("space"));
  spec.start_with = stored["start_with"].items();
  spec.search = component_from_value(stored.at("search"));
  spec.scheduler = component_from_value(stored.at("scheduler"));
  spec.seed = stored["seed"].maybe_int();
  spec.limits = limits_from_value(stored.at("limits"));
  const Value& resources = stored.at("resources");
  spec.resources = {resources.at("gpus").as_number(), resources.at("cpus").as_number(),
                    resources.at("memory").as_int()};
  spec.workers = workers_from_value(resources["workers"]);
  const Value& checkpoints = stored.at("checkpoints");
  spec.checkpoints = {checkpoints.at("keep").as_int(), checkpoints.at("by") == "best",
                      checkpoints["keep_trials"].maybe_int()};
  spec.executors.clear();
  for (const Value& executor : stored.at("executor").as_list())
    spec.executors.push_back(component_from_value(executor));
  return spec;
}

}  // namespace trimtab
