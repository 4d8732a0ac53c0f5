#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "config/rules_reader.h"
#include "config/sweep_reader.h"

namespace trimtab::config {
namespace {

void check_metric_name(std::string_view name, const Position& at, Diagnostics& diagnostics) {
  if (trim(name).empty()) {
    diagnostics.error(at, "a metric's name is empty", "give the name under which the trial reports it");
  } else if (name == "step" || name == "checkpoint" || name.starts_with('_')) {
    diagnostics.error(at,
                      fmt::format("'{}' cannot be a metric: 'step', 'checkpoint' and names that start with _ are "
                                  "reserved in reports",
                                  shortened(name)),
                      "report the value under another name");
  }
}

void read_objective(const Node& node, Spec& spec, Diagnostics& diagnostics) {
  const bool names_metric = node.is_scalar() && node.scalar.is_string() && !node.spelling.starts_with("m");
  const std::string example = fmt::format("{{metric: {}, goal: minimize}}", names_metric ? node.spelling : "loss");
  if (!expect_map(&node, shortened(example, 100), diagnostics)) return;
  const Section section(&node, "sweep.objective", diagnostics);
  const auto metric =
      read_text(section.require("metric", "name what the trial reports, as in metric: loss"), diagnostics);
  const auto goal = read_word(section.require("goal", "add 'goal: minimize' or 'goal: maximize'"),
                              config_key("sweep.objective.goal").words, diagnostics);
  const auto take = read_word(section["take"], config_key("sweep.objective.take").words, diagnostics);
  const auto passes = read_word(section["passes"], config_key("sweep.objective.passes").words, diagnostics);
  if (!metric) return;
  check_metric_name(*metric, section["metric"]->at, diagnostics);
  if (std::ranges::count(spec.objectives, *metric, &Objective::metric) > 0) {
    diagnostics.error(section["metric"]->at, fmt::format("the metric '{}' is an objective twice", *metric),
                      "keep one of the two");
  }
  spec.objectives.push_back({.metric = *metric,
                             .goal = goal == "maximize" ? Objective::Goal::kMaximize : Objective::Goal::kMinimize,
                             .take = take_named(take.value_or("")),
                             .passes = passes_named(passes.value_or(""))});
}

// Without an objective, trials are run and their metrics are kept, but nothing can compare them.
void refuse_what_compares(const Section& top, Diagnostics& diagnostics) {
  const auto refuse_key = [&diagnostics](const Node* node) {
    if (node == nullptr || node->spelling == "none") return;
    diagnostics.error(node->key_at, fmt::format("'{}' needs an objective", node->path), "name one, or remove this");
  };
  for (const char* key : {"scheduler", "constraints", "repeat", "learn_from"}) refuse_key(top[key]);
  if (top["function"] != nullptr && top["space"] == nullptr)
    diagnostics.error(top["function"]->key_at, "a function without a 'space' needs an objective", "add one of them");
  for (const char* key : {"target", "patience"}) refuse_key(given(top["limits"], key));
  const Node* search =
      top["search"] != nullptr && top["search"]->is_map() ? top["search"]->find("name") : top["search"];
  if (search != nullptr && is_listed(search->spelling, "grid random sobol list")) return;
  diagnostics.error((search != nullptr ? search : top["objective"])->at, "the searcher has no objective to learn from",
                    "name one, or set 'search' to grid, random, sobol or list");
}

void read_constraint(const Node& node, Spec& spec, Diagnostics& diagnostics) {
  if (std::string objection = objection_to_constraint(node.spelling, spec.space); !objection.empty())
    return diagnostics.error(node.at, std::move(objection), "if a metric has a parameter's name, rename one of them");
  const auto constraint = node.is_scalar() ? Constraint::parse(node.spelling) : std::nullopt;
  if (!constraint || constraint->metric.ends_with('=')) {
    refuse(node, "a metric, one of <= < >= >, and a number", "write it like \"latency_ms <= 20\"", diagnostics);
    return;
  }
  check_metric_name(constraint->metric, node.at, diagnostics);
  spec.constraints.push_back(*constraint);
}

std::string pattern_hint(const RE2& compiled) {
  if (compiled.error_code() == RE2::ErrorBadPerlOp || compiled.error_code() == RE2::ErrorBadEscape) {
    return "patterns use RE2's syntax, which has no look-around and no back-references";
  }
  return R"(put a backslash before a character that is meant as it stands, as in 'loss \(val\): (\S+)')";
}

void read_pattern(const Node& node, Spec& spec, Diagnostics& diagnostics) {
  if (node.key != "step") check_metric_name(node.key, node.key_at, diagnostics);
  const auto pattern = read_text(&node, diagnostics);
  if (!pattern) return;
  const RE2 compiled(*pattern, RE2::Quiet);
  if (!compiled.ok()) {
    refuse(node, "a regular expression, but has " + shortened(compiled.error()), pattern_hint(compiled), diagnostics);
  } else if (const int groups = compiled.NumberOfCapturingGroups(); groups != 1) {
    refuse(node, fmt::format("a pattern with one capture group, not {}", groups),
           groups == 0 ? R"(put parentheses around the number, as in 'loss=(\S+)')"
                       : "write the other groups as (?:...), and give each metric a pattern of its own",
           diagnostics);
  }
  spec.metric_patterns.push_back({node.key, *pattern});
}

// A trial may report its objective in other ways, so only a near miss is worth a warning.
void warn_of_unused_patterns(const Node& patterns, const Spec& spec, Diagnostics& diagnostics) {
  std::vector<std::string> names = names_by(spec.metric_patterns, &NamedText::name);
  if (names == std::vector<std::string>{"step"}) {
    diagnostics.warn(patterns.key_at, "a pattern for 'step' has no effect without one for a metric",
                     "add one to 'metrics.patterns'");
  }
  std::erase_if(names, [&spec](const std::string& name) {
    return name == "step" || std::ranges::count(spec.objectives, name, &Objective::metric) > 0;
  });
  for (const Objective& objective : spec.objectives) {
    if (patterns.find(objective.metric) != nullptr || names.empty()) continue;
    const auto meant = closest_word(objective.metric, names);
    diagnostics.warn(
        patterns.key_at, fmt::format("no pattern is named '{}', as the objective is", objective.metric),
        (meant ? fmt::format("did you mean it by '{}'? Else ", *meant) : "") + "the trial must report it itself");
  }
}

}  // namespace

void read_objectives(const Section& top, Spec& spec, Diagnostics& diagnostics) {
  constexpr std::string_view kHint = "say what to tune for, as in objective: {metric: loss, goal: minimize}";
  const Node* objective = top.require("objective", std::string(kHint));
  // A pipeline's step passes on its best trial, so only a file's own sweep can do without an objective.
  if (objective != nullptr && objective->spelling == "none" && objective->path == "objective") {
    spec.objectives = {Objective{}};
    return refuse_what_compares(top, diagnostics);
  }
  if (objective != nullptr) {
    if (objective->one_or_many().empty()) refuse(*objective, "one or more objectives", std::string(kHint), diagnostics);
    for (const Node* item : objective->one_or_many()) read_objective(*item, spec, diagnostics);
  }
  for (const Node* item : items_in(top["constraints"])) read_constraint(*item, spec, diagnostics);
}

void read_metric_patterns(const Section& top, Spec& spec, Diagnostics& diagnostics) {
  const Node* patterns = given(top["metrics"], "patterns");
  if (!expect_map(patterns, R"({loss: 'loss=(\S+)'})", diagnostics)) return;
  for (const Node& pattern : patterns->children) read_pattern(pattern, spec, diagnostics);
  warn_of_unused_patterns(*patterns, spec, diagnostics);
}

}  // namespace trimtab::config
