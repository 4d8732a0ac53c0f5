#include "core/stored_spec.h"

#include <algorithm>
#include <array>

#include "core/config_keys.h"
#include "core/declaration.h"

namespace trimtab {
namespace {

constexpr std::array<std::string_view, 5> kKinds = {"float", "int", "normal", "choice", "constant"};

// For a share, the names are yet to be filled in.
Value stored_parameter(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  Value stored = Value::map({{"type", kKinds.at(static_cast<std::size_t>(parameter.kind))}});
  if (!parameter.share_of.empty()) {
    stored = Value::map({{"type", "shares"}, {"names", Value::list()}});
  } else if (parameter.kind == Kind::kChoice) {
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
    stored.set(parameter.unclipped ? "multiple_of"
               : parameter.rounded ? "round"
                                   : "step",
               parameter.kind == Kind::kInt ? Value(static_cast<std::int64_t>(parameter.step)) : Value(parameter.step));
  }
  if (!parameter.weights.empty()) stored.set("weights", Value::list_of(parameter.weights));
  if (!parameter.beta.empty()) stored.set("beta", Value::list_of(parameter.beta));
  if (!parameter.within.empty()) stored.set("within", Value::list_of(parameter.within));
  if (!parameter.nest.empty()) stored.set("nest", parameter.nest);
  if (parameter.spread) stored.set("spread", true);
  if (!parameter.argument.is_null()) stored.set("argument", parameter.argument);
  Value when = parameter.when_expression.empty() ? Value() : parameter.when_expression;
  for (const Condition& condition : parameter.when) when.set(condition.parent, condition.any_of);
  if (!when.is_null()) stored.set("when", when);
  return stored;
}

Parameter parameter_from_value(const std::string& name, const Value& stored) {
  const auto* const kind =
      stored.at("type") == "shares" ? kKinds.begin() : std::ranges::find(kKinds, stored.at("type").as_string());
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
  if (const auto multiple = stored["multiple_of"].maybe_number()) {
    parameter.step = *multiple;
    parameter.rounded = parameter.unclipped = true;
  }
  for (const Value& weight : stored["weights"].items()) parameter.weights.push_back(weight.as_number());
  for (const Value& shape : stored["beta"].items()) parameter.beta.push_back(shape.as_number());
  parameter.within = stored["within"].strings();
  if (parameter.kind == Parameter::Kind::kInt)
    parameter.set_whole_bounds(stored.at("low").as_whole(), stored.at("high").as_whole());
  if (parameter.kind == Parameter::Kind::kConstant) parameter.values.push_back(stored.at("value"));
  if (stored["when"].is_string()) {
    parameter.when_expression = stored["when"].as_string();
  } else {
    for (const auto& [parent, values] : stored["when"].members()) parameter.when.push_back({parent, values.as_list()});
  }
  return parameter;
}

// Sets the keys of the section that have a member in the spec.
void write_keys(const ConfigKey& section, const Spec& spec, Value& stored) {
  for (const ConfigKey& key : section.keys) {
    if (key.get) {
      stored.set(key.name, key.get(spec));
    } else if (std::ranges::any_of(key.keys, [](const ConfigKey& inner) { return inner.get != nullptr; })) {
      write_keys(key, spec, stored.set(key.name, Value::map()));
    }
  }
}

// A key that is newer than the stored spec keeps its default.
void read_keys(const ConfigKey& section, const Value& stored, Spec& spec) {
  for (const ConfigKey& key : section.keys) {
    if (!key.set) {
      read_keys(key, stored[key.name], spec);
    } else if (const Value* value = stored.find(key.name)) {
      key.set(spec, *value);
    }
  }
}

constexpr std::string_view kBeforeParameter = "${{ params.";
constexpr std::string_view kAfterParameter = " }}";

}  // namespace

Value to_value(const Spec& spec) {
  // These keys have always been stored in this order. Newer keys follow them, and need no entry here.
  static const std::vector<std::string> kFirstKeys = split(
      "name command setup env inputs outputs code workdir ignore_file shared strict_shell template params_format "
      "metrics objective constraints space start_with search scheduler seed limits resources checkpoints executor",
      ' ');
  Value stored;
  for (const std::string& name : kFirstKeys) stored.set(name, {});
  write_keys(config_key("sweep"), spec, stored);
  if (spec.space.rules().empty()) stored.erase("rules");
  if (spec.learn_from.empty()) stored.erase("learn_from");
  if (spec.learns_space) stored.set("learns_space", true);
  if (spec.results_file.format.empty()) stored.erase("results_file");
  if (!spec.limits.time_out) stored.find("limits")->erase("time_out");
  return stored;
}

Spec spec_from_value(const Value& stored) {
  for (const char* name : {"name", "command", "params_format", "objective", "space", "search", "scheduler", "limits",
                           "resources", "checkpoints", "executor"}) {
    static_cast<void>(stored.at(name));  // every release has stored these, so a spec without one is damaged
  }
  // An experiment from before the key `strict_shell` goes on as it began.
  Spec spec{.strict_shell = false};
  read_keys(config_key("sweep"), stored, spec);
  spec.learns_space = stored["learns_space"].is_true();
  for (Constraint& constraint : spec.constraints)
    constraint.is_learnt = spec.learns_space && constraint.metric.starts_with(kLearntConstraintPrefix);
  return spec;
}

Value to_value(const Space& space) {
  Value stored = Value::map();
  for (const Parameter& parameter : space.parameters()) {
    Value* own = parameter.share_of.empty() ? nullptr : stored.find(parameter.share_of);
    if (own == nullptr) own = &stored.set(parameter.written_name(), stored_parameter(parameter));
    if (Value* names = own->find("names")) names->push(parameter.name.substr(parameter.share_of.size() + 1));
  }
  return stored;
}

Space space_from_value(const Value& stored) {
  std::vector<Parameter> parameters;
  for (const auto& [name, own] : stored.members()) {
    Parameter parameter = parameter_from_value(name, own);
    if (own["type"] == "shares") {
      std::ranges::move(split_into_shares(parameter, own.at("names").strings()), std::back_inserter(parameters));
    } else {
      parameters.push_back(std::move(parameter));
    }
  }
  return Space(std::move(parameters));
}

namespace stored_spec {

Value write(const Command& command) { return command.words.empty() ? command.line : Value::list_of(command.words); }
void read(const Value& stored, Command& command) {
  command = stored.is_list() ? Command{.words = stored.strings()} : Command{.line = stored.as_string()};
}

Value write(const Component& component) {
  return Value::map({{"name", component.name}, {"options", component.options}});
}
void read(const Value& stored, Component& component) {
  component = {stored.at("name").as_string(), stored.at("options")};
}

Value write(const Constraint& constraint) { return constraint.text(); }
void read(const Value& stored, Constraint& constraint) {
  const auto parsed = Constraint::parse(stored.as_string());
  if (!parsed) throw FormatError("not a constraint: " + stored.as_string());
  constraint = *parsed;
}

Value write(const Objective& objective) {
  Value stored = Value::map({{"metric", objective.metric},
                             {"goal", objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize"},
                             {"take", name_of(objective.take)}});
  if (objective.passes != Objective::Passes::kUnset) stored.set("passes", name_of(objective.passes));
  if (objective.starts_over) stored.set("starts_over", true);
  return stored;
}
void read(const Value& stored, Objective& objective) {
  objective = {.metric = stored.at("metric").as_string(),
               .goal = stored.at("goal") == "maximize" ? Objective::Goal::kMaximize : Objective::Goal::kMinimize,
               .take = take_named(stored.at("take").as_string()),
               .passes = passes_named(stored["passes"].string_or_empty()),
               .starts_over = stored["starts_over"].is_true()};
}

Value write(const Repeat& repeat) {
  return repeat.is_set() ? Value::map({{repeat.name, repeat.is_list() ? Value(repeat.values) : "auto"}}) : Value();
}
void read(const Value& stored, Repeat& repeat) {
  repeat = {};
  for (const auto& [name, values] : stored.members())
    repeat = {name, values.is_list() ? values.items() : Value::List()};
}

Value write(const Space& space) { return to_value(space); }
void read(const Value& stored, Space& space) { space = space_from_value(stored); }

Value write(const WorkerCount& workers) {
  if (workers.parameter.empty()) return workers.fixed;
  return std::string(kBeforeParameter).append(workers.parameter).append(kAfterParameter);
}
void read(const Value& stored, WorkerCount& workers) {
  workers = {.fixed = stored.is_string() ? 1 : stored.as_int()};
  if (!stored.is_string()) return;
  const std::string& text = stored.as_string();
  workers.parameter =
      text.substr(kBeforeParameter.size(), text.size() - kBeforeParameter.size() - kAfterParameter.size());
}

Value write(const std::vector<Input>& inputs) {
  Value stored = Value::map();
  for (const Input& input : inputs) {
    stored.set(input.name, input.path.empty() ? Value::map({{"value", input.literal}})
                                              : Value::map({{"path", input.path}, {"shared", input.shared}}));
  }
  return stored;
}
void read(const Value& stored, std::vector<Input>& inputs) {
  inputs.clear();
  for (const auto& [name, input] : stored.members())
    inputs.push_back({name, input["path"].string_or_empty(), input["shared"].is_true(), input["value"]});
}

Value write(const std::vector<NamedText>& texts) {
  Value stored = Value::map();
  for (const auto& [name, text] : texts) stored.set(name, text);
  return stored;
}
void read(const Value& stored, std::vector<NamedText>& texts) {
  texts.clear();
  for (const auto& [name, text] : stored.members()) texts.push_back({name, text.as_string()});
}

}  // namespace stored_spec
}  // namespace trimtab
