#include <fmt/core.h>

#include <algorithm>

#include "command/placeholders.h"
#include "config/overrides.h"
#include "core/config_keys.h"
#include "core/text.h"
#include "document/document.h"
#include "document/words.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

// Finds the place in a pipeline's document that one assignment means, and sets the value there.
class PipelineOverride {
 public:
  PipelineOverride(Node& root, const std::string& assignment, Diagnostics& diagnostics)
      : root_(root),
        steps_(*root.find("steps")),
        value_(trim(assignment.substr(assignment.find('=') + 1))),
        at_{.source = &diagnostics.add_source("", assignment)},
        diagnostics_(diagnostics) {}

  void apply(const std::string& key) {
    const auto [first, rest] = cut_at_dot(key);
    if (first == "steps" && !rest.empty()) return apply_to_named_step(rest);
    if (steps_.find(first) != nullptr && !rest.empty()) return apply_to_named_step(key);
    if (set_input_anywhere(first == "inputs" ? rest : key)) return;
    if (first != "inputs" && first != "steps" && has_key("pipeline", first)) {
      return apply_override(root_, key + "=" + value_, diagnostics_);
    }
    if (first == "seed" || std::ranges::count(sweep_keys_with(ConfigKey::kSettable), first, &ConfigKey::name) > 0) {
      return apply_to_sweeps(key);
    }
    std::vector<std::string> names = input_names(root_);
    for (const Node& step : steps_.children) {
      for (const std::string& name : input_names(step)) names.push_back(step.key + "." + name);
    }
    refuse_input("the pipeline", key, names);
  }

 private:
  static std::pair<std::string, std::string> cut_at_dot(const std::string& key) {
    const std::size_t dot = key.find('.');
    return {key.substr(0, dot), dot == std::string::npos ? "" : key.substr(dot + 1)};
  }

  static bool has_key(std::string_view section, const std::string& name) {
    return std::ranges::count(config_key(section).keys, name, &ConfigKey::name) > 0;
  }

  static std::vector<std::string> input_names(const Node& owner) { return keys_in(owner.find("inputs")); }

  void refuse_input(const std::string& owner, const std::string& name, const std::vector<std::string>& names) {
    diagnostics_.error(at_, fmt::format("{} has no input or setting '{}'", owner, shortened(name)),
                       names.empty() ? "it declares no inputs" : suggest_name(name, names, "its inputs are"));
  }

  void apply_to_named_step(const std::string& key) {
    const auto [name, rest] = cut_at_dot(key);
    Node* step = steps_.find(name);
    if (step == nullptr) {
      return diagnostics_.error(at_, fmt::format("there is no step '{}'", shortened(name)),
                                suggest_name(name, keys_in(&steps_), "the steps are"));
    }
    const auto [first, inner] = cut_at_dot(rest);
    const std::string input = first == "inputs" ? inner : rest;
    if (set_input(*step, input)) return;
    if (first == "inputs" || !has_key("step", first)) {
      return refuse_input(fmt::format("step '{}'", name), input, input_names(*step));
    }
    apply_override(*step, rest + "=" + value_, diagnostics_);
  }

  void apply_to_sweeps(const std::string& key) {
    bool applied = false;
    for (Node& step : steps_.children) {
      if (step.find("space") == nullptr) continue;
      apply_override(step, key + "=" + value_, diagnostics_);
      applied = true;
    }
    if (applied) return;
    diagnostics_.error(at_, fmt::format("'{}' would go to the pipeline's sweeps, and it has none", shortened(key)),
                       "name a step, as in STEP.limits.retries=1; parallel=N sets how many steps run at once");
  }

  // Sets the pipeline's own input of this name, or else that of every step that has one.
  bool set_input_anywhere(const std::string& key) {
    if (set_input(root_, key)) return true;
    return std::ranges::count_if(steps_.children, [&](Node& step) { return set_input(step, key); }) > 0;
  }

  // `key` is NAME or NAME.path. A path stays a path, so that its content still counts.
  bool set_input(Node& owner, const std::string& key) {
    constexpr std::string_view kPath = ".path";
    Node* inputs = owner.find("inputs");
    if (inputs == nullptr) return false;
    const bool names_path = inputs->find(key) == nullptr && key.ends_with(kPath);
    const std::string name = names_path ? key.substr(0, key.size() - kPath.size()) : key;
    const Node* old = inputs->find(name);
    if (old == nullptr) return false;
    Node value = read_argument(value_, at_);
    if (value.is_scalar() && (names_path || is_path(*old))) {
      const Node path = path_argument(value.spelling, at_);
      value = old->find("path") != nullptr ? *old : Node{.at = at_};
      value.set("path", path);
    } else if (const Node* path = value.find("path"); path != nullptr && path->is_scalar()) {
      value.set("path", path_argument(path->spelling, at_));
    }
    inputs->set(name, std::move(value));
    return true;
  }

  [[nodiscard]] bool is_path(const Node& input) const {
    if (input.find("path") != nullptr) return true;
    const std::vector<Placeholder> placeholders = mark_placeholders(input.spelling).placeholders;
    if (placeholders.empty()) return false;
    const Node* inputs = root_.find("inputs");
    const Node* alias = inputs != nullptr ? inputs->find(placeholders[0].name) : nullptr;
    return alias != nullptr ? alias->find("path") != nullptr
                            : placeholders[0].name.find(".outputs.") != std::string::npos;
  }

  Node& root_;
  Node& steps_;
  std::string value_;
  Position at_;
  Diagnostics& diagnostics_;
};

}  // namespace

void apply_pipeline_override(Node& root, const std::string& assignment, Diagnostics& diagnostics) {
  const std::size_t equals = assignment.find('=');
  // apply_override reports an assignment that is malformed.
  if (equals == std::string::npos || equals == 0 || trim(assignment.substr(equals + 1)).empty()) {
    return apply_override(root, assignment, diagnostics);
  }
  PipelineOverride(root, assignment, diagnostics).apply(std::string(trim(assignment.substr(0, equals))));
}

Node path_argument(const std::string& path, const Position& at) {
  return node_from_value(os::exists(path) ? os::absolute_path(path) : path, at);
}

}  // namespace trimtab::config
