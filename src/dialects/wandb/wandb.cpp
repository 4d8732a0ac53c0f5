#include "dialects/wandb/wandb.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/overrides.h"
#include "config/section.h"
#include "config/sweep_reader.h"
#include "core/json.h"
#include "dialects/nni/yaml11.h"
#include "dialects/wandb/translate.h"
#include "document/document.h"
#include "document/fields.h"

namespace trimtab::dialects::wandb {
namespace {

constexpr std::string_view kSweepKeys =
    "method program command parameters metric metrics early_terminate run_cap name description project entity "
    "apiVersion kind controller job image_uri scheduler";

bool is_wandb(const Node& root) {
  const auto has = [&root](std::string_view key) { return root.find(key) != nullptr; };
  if (has("space") || has("objective") || has("steps") || has("jobs")) return false;
  const Node* method = root.find("method");
  if (has("parameters")) return method != nullptr || has("program") || has("metric") || has("job");
  return method != nullptr && is_listed(method->spelling, "grid random bayes custom");
}

// W&B's client reads YAML 1.1, where `yes` is true. Its server then reads 1e-3, which that leaves as text, as a number.
void retype_as_wandb(Node& node) {
  for (Node& child : node.children) retype_as_wandb(child);
  if (!node.is_scalar() || !node.plain) return;
  const Value before = node.scalar;
  nni::retype_as_yaml11(node);
  if (node.scalar.is_string() && before.type() == Value::Type::kFloat) node.scalar = before;
  if (identical(node.scalar, before)) return;
  node.plain = !node.scalar.is_string();
  node.spelling = to_text(node.scalar);
}

// Applies an assignment to the file. False for one that names a key of trimtab's own format instead.
bool apply_wandb_override(Node& root, const std::string& assignment, Diagnostics& diagnostics) {
  const std::size_t equals = assignment.find('=');
  const std::string name(trim(assignment.substr(0, equals)));
  const std::string first = name.substr(0, name.find('.'));
  if (equals == std::string::npos ||
      !is_listed(first, "method program command parameters metric early_terminate run_cap project entity"))
    return false;
  const std::string_view text = trim(std::string_view(assignment).substr(equals + 1));
  if (first == "command" && !text.starts_with('[')) return false;
  const Position at{.source = &diagnostics.add_source("", assignment)};
  Node* parent = &root;
  std::string rest = name;
  // The name of a parameter may hold dots itself.
  for (std::size_t dot = rest.find('.'); dot != std::string::npos && parent->find(rest) == nullptr;) {
    const std::size_t last = rest.rfind('.');
    if (parent->find(rest.substr(0, last)) != nullptr) dot = last;
    Node* child = parent->find(rest.substr(0, dot));
    parent = child != nullptr ? child : &parent->set(rest.substr(0, dot), empty_map(at));
    rest.erase(0, dot + 1);
    dot = rest.find('.');
  }
  parent->set(rest, text.empty() ? Node{.at = at} : read_argument(text, at));
  return true;
}

std::string sweep_name_in(const Node& root) {
  const Node* name = given(&root, "name");
  return name != nullptr ? name->spelling : "";
}

// W&B shows a run's last value, and a later run of one process replaces an earlier one.
Node translate_metric(const Node& metric, Diagnostics& diagnostics) {
  Node objective = empty_map(metric.at);
  if (!expect_map(&metric, "{name: loss, goal: minimize}", diagnostics)) return objective;
  warn_of_unknown_keys(metric, "name goal target impute impute_while_running", diagnostics);
  const Node* name = given(&metric, "name");
  if (name == nullptr)
    diagnostics.error(metric.at, fmt::format("'name' is missing from '{}'", metric.path),
                      "give the key that is logged");
  const auto goal = config::read_word(given(&metric, "goal"), {"minimize", "maximize"}, diagnostics);
  if (name != nullptr) objective.set("metric", *name);
  objective.set("goal", text_node(goal.value_or("minimize"), metric.at));
  objective.set("passes", text_node("last", metric.at));
  return objective;
}

Node translate_objective(const Node& root, Diagnostics& diagnostics) {
  const Node* several = given(&root, "metrics");
  const Node* one = given(&root, "metric");
  if (several == nullptr) return one != nullptr ? translate_metric(*one, diagnostics) : text_node("none", root.at);
  if (one != nullptr)
    diagnostics.error(several->key_at, "'metric' and 'metrics' exclude each other", "keep one of them");
  if (!several->is_list()) {
    refuse(*several, "a list of several metrics", "for one, write 'metric'", diagnostics);
    return {};
  }
  Node objectives{.kind = Node::Kind::kList, .at = several->at};
  for (const Node& metric : several->children) objectives.children.push_back(translate_metric(metric, diagnostics));
  return objectives;
}

Node translate_early_terminate(const Node& node, Diagnostics& diagnostics) {
  Node scheduler = empty_map(node.at);
  if (!expect_map(&node, "{type: hyperband, min_iter: 3}", diagnostics)) return scheduler;
  warn_of_unknown_keys(node, "type min_iter max_iter s eta strict", diagnostics);
  config::read_word(given(&node, "type"), {"hyperband"}, diagnostics);
  scheduler.set("name", text_node("bands", node.at));
  const Node* min = given(&node, "min_iter");
  const Node* max = given(&node, "max_iter");
  const Node* count = given(&node, "s");
  if (max != nullptr && count != nullptr) {
    scheduler.set("below", *max);
    scheduler.set("count", *count);
    if (min != nullptr)
      diagnostics.warn(min->key_at, "'min_iter' has no effect beside 'max_iter' and 's'", "keep one of the two forms");
  } else if (min != nullptr) {
    scheduler.set("min_step", *min);
    if (const Node* half = max != nullptr ? max : count)
      diagnostics.warn(half->key_at, fmt::format("'{}' has no effect beside 'min_iter'", half->key), "remove it");
  } else {
    diagnostics.error(node.key_at, "'early_terminate' needs 'min_iter', or both 'max_iter' and 's'",
                      "min_iter: 3 compares trials at their 3rd, 9th and 27th value");
  }
  if (const Node* factor = given(&node, "eta")) scheduler.set("reduction_factor", *factor);
  if (!read_flag(given(&node, "strict"), diagnostics).value_or(true))
    scheduler.set("lenient", derived_node(true, node));
  return scheduler;
}

// Empty after an error.
std::string read_method(const Node& root, Diagnostics& diagnostics) {
  const Node* node = given(&root, "method");
  if (node == nullptr) diagnostics.error(root.at, "'method' is missing", "add method: grid, random or bayes");
  const auto method = config::read_word(node, {"grid", "random", "bayes", "custom"}, diagnostics);
  if (const Node* source = given(given(&root, "scheduler"), "source")) {
    diagnostics.error(source->key_at, "a scheduler's own code cannot run here",
                      "remove it to use trimtab's searcher, or write a searcher of your own");
  }
  return method.value_or("");
}

void check_needs_of_metric(const Node& root, const std::string& method, bool has_objective, Diagnostics& diagnostics) {
  if (has_objective) return;
  constexpr const char* kHint = "add it, or --set metric.name=loss --set metric.goal=minimize";
  if (method == "bayes" || method == "custom")
    diagnostics.error(root.find("method")->at, fmt::format("method {} needs a 'metric'", method), kHint);
  if (const Node* stopping = given(&root, "early_terminate"))
    diagnostics.error(stopping->key_at, "'early_terminate' needs a 'metric'", kHint);
}

Node wandb_to_native(Node root, config::Translation& translation, Diagnostics& diagnostics) {
  diagnostics.tolerate_repeated_keys();
  std::erase_if(translation.overrides,
                [&](const std::string& one) { return apply_wandb_override(root, one, diagnostics); });
  const auto is_overridden = [&translation](std::string_view key) {
    return std::ranges::any_of(translation.overrides, [key](const std::string& one) {
      return trim(one.substr(0, one.find_first_of(".="))) == key;
    });
  };
  const std::string name = sweep_name_in(root);
  retype_as_wandb(root);
  name_paths(root);
  warn_of_unknown_keys(root, kSweepKeys, diagnostics);
  for (const char* key : {"job", "image_uri"}) {
    if (const Node* launch = given(&root, key))
      diagnostics.warn(launch->key_at, fmt::format("'{}' is for W&B Launch, and has no effect", key),
                       "set an 'executor'");
  }
  const std::string method = read_method(root, diagnostics);
  const bool has_metric = given(&root, "metric") != nullptr || given(&root, "metrics") != nullptr;
  check_needs_of_metric(root, method, has_metric || is_overridden("objective"), diagnostics);

  Node native = empty_map(root.at);
  if (!name.empty()) native.set("name", text_node(config::name_for_folder(name), root.find("name")->at));
  if (!is_overridden("function") && !is_overridden("command"))
    native.set("command", translate_command(root, translation, diagnostics));
  if (const std::string folder = agent_folder(root, translation);
      !folder.empty() && !is_overridden("workdir") && !is_overridden("code"))
    native.set("workdir", text_node(folder, root.at));
  if (has_metric || !is_overridden("objective")) native.set("objective", translate_objective(root, diagnostics));
  if (const Node* parameters = given(&root, "parameters")) {
    native.set("space", translate_parameters(*parameters, method == "grid", diagnostics));
  } else {
    diagnostics.error(root.at, "'parameters' is missing", "list them, as in parameters: {lr: {values: [0.1, 0.01]}}");
  }
  native.set("search", text_node(method == "grid" || method == "random" ? method : "auto", root.at));
  if (const Node* stopping = given(&root, "early_terminate"))
    native.set("scheduler", translate_early_terminate(*stopping, diagnostics));

  Node limits = empty_map(root.at);
  if (const Node* cap = given(&root, "run_cap")) limits.set("trials", *cap);
  if (const Node* target = given(given(&root, "metric"), "target")) limits.set("target", *target);
  if (!limits.children.empty()) native.set("limits", std::move(limits));
  Node env = empty_map(root.at);
  if (const Node* project = given(&root, "project")) env.set("WANDB_PROJECT", *project);
  if (const Node* entity = given(&root, "entity")) env.set("WANDB_ENTITY", *entity);
  if (!env.children.empty()) native.set("env", std::move(env));
  native.set("metrics", derived_node(Value::map({{"wandb", true}}), root));
  return native;
}

}  // namespace

void warn_of_unknown_keys(const Node& map, std::string_view keys, Diagnostics& diagnostics) {
  for (const Node& child : map.children) {
    if (is_listed(child.key, keys)) continue;
    const std::string place = map.path.empty() ? "" : fmt::format(" in '{}'", map.path);
    diagnostics.warn(child.key_at, fmt::format("the key '{}' has no effect{}", shortened(child.key), place),
                     suggest_name(child.key, split(keys, ' '), "the keys are"));
  }
}

const config::Dialect kDialect{"wandb", is_wandb, wandb_to_native, sweep_name_in};

}  // namespace trimtab::dialects::wandb
