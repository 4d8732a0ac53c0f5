#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/pipeline_commands.h"
#include "cli/terminal.h"
#include "config/config_file.h"
#include "core/error.h"
#include "core/json.h"
#include "session/reconfigure.h"
#include "views/summary.h"

namespace trimtab {
namespace {

Value plan_to_value(const PlannedStep& planned) {
  const StepDecision& decision = planned.decision;
  return Value::map({{"step", planned.step->name()},
                     {"action", name_of(decision.action)},
                     {"reasons", Value::list_of(decision.reasons)},
                     {"fingerprint", text_or_null(decision.recipe.fingerprint)},
                     {"needs", Value::list_of(planned.step->needs())},
                     {"earlier_duration", decision.entry ? in_seconds(decision.entry->duration) : Value()}});
}

std::string plan_table(const std::vector<PlannedStep>& plan) {
  Table table({"step", "action", "took", "why"});
  std::int64_t certain = 0;
  std::int64_t possible = 0;
  for (const auto& [step, decision] : plan) {
    const bool is_reused = decision.action == StepDecision::Action::kReuse;
    (decision.action == StepDecision::Action::kRun ? certain : possible) += is_reused ? 0 : 1;
    std::vector<std::string> row = {step->name(), std::string(name_of(decision.action)),
                                    decision.entry ? format_duration(decision.entry->duration) : "-", ""};
    for (const std::string& reason : decision.reasons) {
      row.back() = reason;
      table.add(std::exchange(row, {"", "", "", ""}), is_reused ? Style::kPlain : Style::kYellow);
    }
  }
  if (certain == 0) return table.text() + "Nothing will run.\n";
  return table.text() + count_of(certain, "step") + " will run" +
         (possible == 0 ? ".\n" : fmt::format(", and {} more unless the results stay the same.\n", possible));
}

// Steps' and outputs' names hold nothing that Mermaid reads as syntax. Other names are not shown.
std::string mermaid_graph(const std::vector<PlannedStep>& plan, const Pipeline& pipeline) {
  std::string nodes = "flowchart TD\n";
  std::string edges;
  for (const auto& [step, decision] : plan) {
    const std::size_t id = pipeline.index_of(step->name());
    const bool is_plain = step->spec.is_plain_step();
    nodes += fmt::format("  s{}{}\"{}: {}\"{}\n", id, is_plain ? "[" : "[[", step->name(), name_of(decision.action),
                         is_plain ? "]" : "]]");
    for (const std::string& source : step->needs()) {
      std::vector<std::string> labels;
      for (const Binding& binding : step->bindings) {
        const std::string label = binding.source.kind == Reference::Kind::kOutput ? binding.source.name : "result";
        if (binding.source.step == source && std::ranges::count(labels, label) == 0) labels.push_back(label);
      }
      edges += fmt::format("  s{} -->|\"{}\"| s{}\n", pipeline.index_of(source), join(labels, ", "), id);
    }
  }
  return nodes + edges;
}

Value files_to_value(const std::vector<SourceFile>& files) {
  Value listed = Value::list();
  for (const SourceFile& file : files) {
    const char* kind = file.executable ? "executable" : "file";
    if (file.kind != SourceFile::Kind::kFile) kind = file.kind == SourceFile::Kind::kLink ? "link" : "empty folder";
    listed.push(Value::map({{"path", valid_utf8(file.path)}, {"kind", kind}, {"sha256", file.sha256}}));
  }
  return listed;
}

void add_ingredient_rows(const std::string& path, const Value& value, const Value& files, Table& table) {
  constexpr std::string_view kInputs = "inputs.";
  if (path.starts_with("inputs.steps.") && value.find("value") != nullptr) {
    table.add({path.substr(kInputs.size()), to_text(value["value"])});
  } else if (const Value* listed = files.find(path)) {
    table.add({path, count_of(std::ssize(listed->items()), "file")});
    for (const Value& file : listed->items()) {
      const std::string kind = file["kind"] == "file" ? "" : " (" + file["kind"].as_string() + ")";
      table.add({"", short_digest(file["sha256"].as_string()) + "  " + file["path"].as_string() + kind});
    }
  } else if (path == "fingerprint" && !value.is_null()) {
    for (const std::string& line : value["lines"].strings()) table.add({"fingerprint prints", line});
  } else if (path == "inputs" || path == "env" || path == "space") {
    for (const auto& [name, member] : value.members())
      add_ingredient_rows(fmt::format("{}.{}", path, name), member, files, table);
  } else if (value.is_null()) {
    table.add({path, "(not known until an earlier step has run)"});
  } else {
    table.add({path, to_text(path.starts_with(kInputs) ? value["value"] : value)});
  }
}

void show_ingredients(const Arguments& arguments, const PlannedStep& planned) {
  const Recipe& recipe = planned.decision.recipe;
  // The files behind each digest among the ingredients.
  Value files = Value::map({{"code", files_to_value(recipe.code->files)}});
  for (const PathInput& input : recipe.paths) files.set("inputs." + input.name, files_to_value(input.listing->files));
  if (arguments.wants_json()) {
    Value shown = plan_to_value(planned);
    shown.set("ingredients", recipe.ingredients);
    shown.set("files", files);
    return print_json(shown);
  }
  Table table;
  for (const auto& [name, value] : recipe.ingredients.members()) add_ingredient_rows(name, value, files, table);
  print(fmt::format(
      "The fingerprint of {} is {}. It is the SHA-256 of:\n\n{}\n"
      "Nothing else is in it: no limits, resources or hosts, no times or absolute paths, and no variable or\n"
      "installed software that 'env', 'image' or the 'fingerprint' command does not show.\n",
      planned.step->name(), recipe.fingerprint.empty() ? "not known yet" : recipe.fingerprint, table.text()));
}

}  // namespace

int plan_command(const Arguments& arguments) {
  if (arguments.words.size() != 1) arguments.refuse("name one config file");
  const auto explained = arguments.text("ingredients");
  if (explained && arguments.has("graph")) arguments.refuse("give either --ingredients or --graph");
  const LoadedConfig config = load_config(arguments.words.front(), all_schemas(), overrides_in(arguments));
  const auto* loaded = std::get_if<LoadedPipeline>(&config);
  if (loaded == nullptr) {
    throw InputError(arguments.words.front() +
                     " is a single sweep, which has no steps to plan: `trimtab check` shows what it means");
  }
  for (const std::string& warning : loaded->warnings) print_warning(warning);
  for (const Step& step : loaded->pipeline.steps) check_step_algorithms(step);
  RunOptions options = run_options_in(arguments);
  if (explained) options = {.steps = {*explained}};
  const std::string state_dir = state_dir_for(arguments, loaded->folder, loaded->pipeline.name);
  refuse_later_pipeline(state_dir);
  Workspace workspace(*loaded, state_dir, Cache::Access::kRead);
  const std::vector<PlannedStep> plan = plan_pipeline(options, workspace);

  if (explained) {
    show_ingredients(arguments, plan.back());
  } else if (arguments.wants_json()) {
    Value steps = Value::list();
    for (const PlannedStep& planned : plan) steps.push(plan_to_value(planned));
    print_json(steps);
  } else {
    print(arguments.has("graph") ? mermaid_graph(plan, loaded->pipeline) : plan_table(plan));
  }
  return kDone;
}

}  // namespace trimtab
