#include "config/overrides.h"

#include <fmt/core.h>

#include "config/component_reader.h"
#include "core/spec.h"
#include "core/text.h"
#include "document/document.h"

namespace trimtab::config {
namespace {

// `search: tpe` must become a map before it can take an option.
void expand_component(Node& root, const std::string& what, const Position& at) {
  const Spec defaults;
  const Component* fallback = what == "search"      ? &defaults.search
                              : what == "scheduler" ? &defaults.scheduler
                              : what == "executor"  ? defaults.executors.data()
                                                    : nullptr;
  const Node* given = root.find(what);
  if (fallback == nullptr || (given != nullptr && !given->is_scalar())) return;
  Node name = given == nullptr || given->is_null() ? plain_scalar(fallback->name, at) : *given;
  root.set(what, {.at = at}).set(name_key(what), std::move(name));
}

}  // namespace

std::optional<Assignment> split_assignment(const std::string& text, std::string_view examples,
                                           Diagnostics& diagnostics) {
  const Position at{.source = &diagnostics.add_source("", text)};
  const std::size_t equals = text.find('=');
  if (equals != std::string::npos && equals > 0) {
    return Assignment{std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1))), at};
  }
  diagnostics.error(at, "expected NAME=VALUE", fmt::format("write it like {}", examples));
  return std::nullopt;
}

void apply_override(Node& root, const std::string& assignment, Diagnostics& diagnostics) {
  const auto setting = split_assignment(assignment, "limits.trials=20", diagnostics);
  if (!setting) return;
  std::vector<std::string> keys = split(setting->name, '.');
  // The name of a parameter or of an input may hold dots itself.
  if (keys.size() > 2 && (keys[0] == "space" || keys[0] == "inputs")) {
    const bool names_path = keys[0] == "inputs" && keys.size() == 3 && keys[2] == "path";
    if (!names_path) keys = {keys[0], setting->name.substr(keys[0].size() + 1)};
  }
  if (keys.size() > 1) expand_component(root, keys[0], setting->at);
  if (Node* objectives = root.find("objective"); keys.size() == 2 && keys[0] == "objective" && objectives != nullptr &&
                                                 objectives->is_list() && (keys[1] == "take" || keys[1] == "passes") &&
                                                 !setting->value.empty()) {
    for (Node& one : objectives->children) {
      if (one.is_map()) one.set(keys[1], read_argument(setting->value, setting->at));
    }
    return;
  }
  Node* parent = &root;
  for (std::size_t index = 0; index + 1 < keys.size(); ++index) {
    Node* child = parent->find(keys[index]);
    if (child != nullptr && !child->is_map() && !child->is_null()) {
      diagnostics.error(setting->at, fmt::format("'{}' has no keys to set", keys[index]), "set it as a whole");
      return;
    }
    parent = child != nullptr ? child : &parent->set(keys[index], {.at = setting->at});
  }
  if (setting->value.empty()) {
    diagnostics.error(setting->at, "the value is missing", "give one, or null for the default");
    return;
  }
  parent->set(keys.back(), read_argument(setting->value, setting->at));
}

}  // namespace trimtab::config
