// The commands that concern a config file and no experiment.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/phrases.h"
#include "cli/pipeline_commands.h"
#include "cli/priors_text.h"
#include "cli/source_flags.h"
#include "command/invocation.h"
#include "config/config_file.h"
#include "config/json_schema.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "core/region.h"
#include "document/words.h"
#include "engine/repeats.h"
#include "os/file.h"
#include "search/prior_report.h"
#include "session/reconfigure.h"
#include "views/secrets.h"

namespace trimtab {
namespace {

constexpr std::int64_t kMostSamples = 1'000'000;

std::string describe_with_conditions(const Parameter& parameter) {
  std::vector<std::string> conditions = names_by(parameter.when, [](const Condition& condition) {
    return condition.parent + " is " + join(names_by(condition.any_of, to_text), " or ");
  });
  if (!parameter.when_expression.empty()) conditions.emplace_back(trim(parameter.when_expression));
  return parameter.describe() + (conditions.empty() ? "" : ", when " + join(conditions, " and "));
}

// How many points the rules leave. Null without rules, and if the points have no end or are too hard to count.
Value points_under_rules(const Space& space) { return space.rules().empty() ? Value() : Value(space.region().count()); }

// Adds the keys that only a space with rules has.
Value with_rules(Value shown, const Space& space) {
  if (space.rules().empty()) return shown;
  shown.set("rules", Value::list_of(space.rules()));
  shown.set("points", points_under_rules(space));
  return shown;
}

void print_rules(const Space& space) {
  if (space.rules().empty()) return;
  const Value points = points_under_rules(space);
  print(points.is_null() ? "\nRules:\n"
                         : fmt::format("\nRules, which leave {}:\n", count_of(points.as_int(), "point")));
  for (const std::string& rule : space.rules()) print(indented(printable(trim(rule)), "  "));
}

std::string describe_limits(const Limits& limits) {
  std::vector<std::string> parts;
  if (limits.trials || !limits.runs)
    parts.push_back(limits.trials ? count_of(*limits.trials, "trial") : "any number of trials");
  if (limits.runs) parts.push_back(count_of(*limits.runs, "run"));
  parts.push_back(limits.concurrency ? fmt::format("{} at a time", *limits.concurrency) : "as many at a time as fit");
  if (limits.target) parts.push_back("until the best value reaches " + format_number(*limits.target));
  if (limits.patience) parts.push_back(fmt::format("until {} bring no gain", count_of(*limits.patience, "trial")));
  if (limits.time) parts.push_back(format_duration(*limits.time) + (limits.drain ? " for starting trials" : " in all"));
  if (limits.trial_time) parts.push_back(format_duration(*limits.trial_time) + " for each");
  if (limits.retries > 0) parts.push_back(fmt::format("retried up to {}", count_of(limits.retries, "time")));
  return join(parts, ", ");
}

std::string describe_component(const Component& component) {
  return component.options.members().empty() ? component.name
                                             : component.name + " (" + brief_pairs(component.options) + ")";
}

void print_meaning(const LoadedSpec& loaded, const Value& samples, const Value& priors) {
  const Spec& spec = loaded.spec;
  Table summary;
  summary.add({"Sweep", spec.name});
  summary.add({"Objective", describe_objectives(spec)});
  summary.add({"Search", describe_component(spec.search)});
  summary.add({"Scheduler", describe_component(spec.scheduler)});
  if (spec.repeat.is_set())
    summary.add({"Repeat", spec.repeat.name + " is " +
                               (spec.repeat.is_list() ? join(names_by(spec.repeat.values, to_text), ", ")
                                                      : "a new whole number in each run; a race follows the search")});
  if (!spec.defaults.is_null())
    summary.add({"Defaults", spec.defaults.members().empty() ? "the program's own" : brief_params(spec.defaults)});
  summary.add({"Limits", describe_limits(spec.limits)});
  Table space;
  for (const Parameter& parameter : spec.space.parameters()) {
    space.add({"", parameter.name, describe_with_conditions(parameter)});
  }
  if (spec.learns_space) space.add({"", "learnt as trials run, from the values that the function asks for"});
  print(summary.text() + "\nSpace:\n" + space.text());
  print_rules(spec.space);
  if (const std::string sources = describe_sources(priors); !sources.empty()) print("\n" + sources);
  if (samples.items().empty()) return;
  print("\nSamples:\n");
  for (const Value& params : samples.items()) print(indented(brief_params(params), "  "));
  const std::string trial_dir = layout::trial_dir(".trimtab/" + spec.name, 0);
  Params params = params_for_storage(spec.space, samples.items().front());
  if (spec.repeat.is_set()) params.set(spec.repeat.name, search_role(0, spec.repeat).params[spec.repeat.name]);
  Spec shown = spec;
  for (NamedText& variable : shown.env) {
    if (names_secret(variable.name)) variable.text = "[hidden]";
  }
  print("\nThe first sample would run:\n" +
        indented(display_command(shown, {{}, params, trial_dir, loaded.folder}), "  "));
}

Value draw_samples(const Spec& spec, std::int64_t sample_count) {
  Value samples = Value::list();
  Random random(static_cast<std::uint64_t>(spec.seed.value_or(0)));
  for (std::int64_t drawn = 0; drawn < sample_count && !spec.learns_space; ++drawn)
    samples.push(params_for_trial(spec.space, spec.space.decode(spec.space.sample(random))));
  return samples;
}

std::string describe_step(const Step& step) {
  const Spec& spec = step.spec;
  Table table;
  table.add(
      {"", "runs", spec.command.words.empty() ? std::string(trim(spec.command.line)) : join(spec.command.words, " ")});
  table.add({"", "code", spec.code.empty() ? "none" : join(spec.code, " ")});
  if (!step.bindings.empty()) table.add({"", "needs", join(step.needs(), ", ")});
  if (!spec.outputs.empty()) table.add({"", "outputs", join(spec.outputs, ", ")});
  if (!step.reuse) table.add({"", "reuse", "never"});
  if (!spec.is_plain_step()) {
    table.add({"", "objective", describe_objectives(spec)});
    table.add({"", "search", describe_component(spec.search)});
    if (spec.scheduler.name != "none") table.add({"", "scheduler", describe_component(spec.scheduler)});
    table.add({"", "limits", describe_limits(spec.limits)});
    for (const Parameter& parameter : spec.space.parameters()) {
      table.add({"", "space." + parameter.name, describe_with_conditions(parameter)});
    }
    for (const std::string& rule : spec.space.rules()) table.add({"", "rule", std::string(trim(rule))});
  }
  return "\n" + styled(step.name(), Style::kBold) + "\n" + table.text();
}

void suggest_narrower_code(LoadedPipeline& loaded) {
  std::vector<std::string> names;
  for (const Step& step : loaded.pipeline.steps) {
    if (!step.names_code) names.push_back(step.name());
  }
  if (names.empty() || loaded.pipeline.steps.size() == 1) return;
  loaded.warnings.push_back(
      fmt::format("without 'code', the whole folder is the code of {}, so an edit to any file there "
                  "runs {} again; name what each needs, as in code: [train.py], or code: [] for nothing",
                  join(names, ", "), names.size() == 1 ? "it" : "them all"));
}

int check_pipeline(const Arguments& arguments, LoadedPipeline loaded, std::int64_t sample_count) {
  suggest_narrower_code(loaded);
  Value steps = Value::list();
  // The top level speaks of the first sweep, as it would of a file's only one.
  Value shown = Value::map(
      {{"format", loaded.format}, {"name", loaded.pipeline.name}, {"space", Value::map()}, {"samples", Value::list()}});
  std::string text = indented(
      fmt::format("Pipeline {}, with {}", loaded.pipeline.name, count_of(std::ssize(loaded.pipeline.steps), "step")),
      "");
  for (const Step& step : loaded.pipeline.steps) {
    check_step_algorithms(step);
    try {
      check_resources(step.spec);
    } catch (const InputError& error) {
      loaded.warnings.push_back(fmt::format("for step '{}', on this machine {}", step.name(), error.what()));
    }
    const bool is_sweep = !step.spec.is_plain_step();
    const Value samples = draw_samples(step.spec, is_sweep ? sample_count : 0);
    steps.push(with_rules(Value::map({{"step", step.name()},
                                      {"kind", is_sweep ? "sweep" : "command"},
                                      {"needs", Value::list_of(step.needs())},
                                      {"outputs", Value::list_of(step.spec.outputs)},
                                      {"space", to_value(step.spec.space)},
                                      {"samples", samples}}),
                          step.spec.space));
    if (shown["space"].members().empty()) {
      shown.set("space", to_value(step.spec.space));
      shown.set("samples", samples);
    }
    text += describe_step(step);
    for (const Value& params : samples.items()) text += indented(brief_params(params), "  sample: ");
  }
  shown.set("warnings", Value::list_of(loaded.warnings));
  shown.set("steps", std::move(steps));
  if (arguments.wants_json()) return finish_with_json(shown);
  print(text);
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  return kDone;
}

}  // namespace

int convert_command(const Arguments& arguments) {
  if (arguments.words.size() != 1) arguments.refuse("name one config file");
  const ConvertedConfig converted = convert_config(arguments.words.front(), all_schemas(), overrides_in(arguments));
  for (const std::string& warning : converted.warnings) print_warning(warning);
  if (arguments.wants_json()) return finish_with_json(converted.document);
  print_verbatim(converted.yaml);
  return kDone;
}

int init_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) arguments.refuse("name at most one file");
  const std::string path = arguments.words.empty() ? "sweep.yaml" : arguments.words.front();
  if (os::link_info(path))
    throw InputError(path + " exists already: name another file, as in `trimtab init other.yaml`");
  if (!os::is_directory(os::parent_path(path))) throw InputError("there is no folder " + os::parent_path(path));
  const std::string schema = os::absolute_path(".trimtab/schema.json", os::parent_path(os::absolute_path(path)));
  os::make_directories(os::parent_path(schema));
  os::write_file_atomically(schema, to_json(json_schema(all_schemas()), 2) + "\n");
  os::write_file_atomically(path, "# yaml-language-server: $schema=.trimtab/schema.json\n" + starter_config());
  if (arguments.wants_json())
    return finish_with_json(Value::map({{"file", os::absolute_path(path)}, {"schema", schema}}));
  print_line(fmt::format("Wrote {0}. It runs as it stands: try `trimtab run {0}`.", path));
  return kDone;
}

int schema_command(const Arguments& arguments) {
  if (!arguments.words.empty()) arguments.refuse("it takes no file; `trimtab check FILE` validates one");
  return finish_with_json(json_schema(all_schemas()));
}

int check_command(const Arguments& arguments) {
  if (arguments.words.size() != 1) arguments.refuse("name one config file");
  const std::int64_t sample_count = arguments.count("sample").value_or(3);
  if (sample_count > kMostSamples) arguments.refuse(fmt::format("--sample takes at most {}", kMostSamples));
  LoadedConfig config = load_config(arguments.words.front(), all_schemas(), overrides_in(arguments), Purpose::kCheck);
  refuse_sources_for_pipeline(arguments, std::holds_alternative<LoadedPipeline>(config));
  if (auto* pipeline = std::get_if<LoadedPipeline>(&config))
    return check_pipeline(arguments, std::move(*pipeline), sample_count);
  auto& loaded = std::get<LoadedSpec>(config);
  const Spec& spec = loaded.spec;
  check_algorithms(spec);
  try {
    check_resources(spec);
  } catch (const InputError& error) {
    // The sweep may be meant for another machine.
    loaded.warnings.push_back(std::string("on this machine ") + error.what());
  }
  Configuration planned{.spec = spec};
  if (const SourceRequest request = source_request(arguments, loaded);
      !spec.learn_from.empty() || !request.flagged.empty())
    planned.sources = stored_form_of(learn_sources(spec, request));
  if (std::string warning = unused_sources_warning(spec, !planned.sources.empty()); !warning.empty())
    loaded.warnings.push_back(std::move(warning));
  const Value priors = report_priors(planned, 0, nullptr);

  Value samples = draw_samples(spec, sample_count);
  if (arguments.wants_json()) {
    Value shown = Value::map({{"format", loaded.format},
                              {"name", spec.name},
                              {"space", to_value(spec.space)},
                              {"warnings", Value::list_of(loaded.warnings)},
                              {"samples", std::move(samples)}});
    if (!priors.items().empty()) shown.set("priors", priors);
    return finish_with_json(with_rules(std::move(shown), spec.space));
  }
  print_meaning(loaded, samples, priors);
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  return kDone;
}

}  // namespace trimtab
