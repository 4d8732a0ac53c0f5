#include "dialects/ludwig/options.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/json.h"
#include "dialects/native_nodes.h"
#include "document/fields.h"

namespace trimtab::dialects::ludwig {

Options::Options(const Node* node, const Position& at, std::string_view defaults, Diagnostics& diagnostics)
    : node_(node != nullptr && node->is_map() ? node : nullptr),
      at_(node != nullptr ? node->key_at : at),
      defaults_(parse_json(defaults)),
      diagnostics_(&diagnostics) {}

Node Options::take(std::string_view key) {
  taken_.emplace_back(key);
  const Node* written = node_ != nullptr ? node_->find(key) : nullptr;
  return written != nullptr ? *written : derived_node(defaults_[key], {.at = at_});
}

const Node* Options::take_written(std::string_view key) {
  taken_.emplace_back(key);
  return given(node_, key);
}

void Options::warn_of_rest() const {
  for (const Node& option : children_of(node_)) {
    if (std::ranges::count(taken_, option.key) > 0 || option.is_null() || option.value() == defaults_[option.key])
      continue;
    const auto meant = defaults_.find(option.key) == nullptr ? closest_word(option.key, taken_) : std::nullopt;
    diagnostics_->warn(option.key_at,
                       fmt::format("'{}' has no counterpart in trimtab, and so no effect", shortened(option.path, 100)),
                       meant ? fmt::format("did you mean '{}'?", *meant) : "");
  }
}

Value Options::filled() const {
  Value all = defaults_;
  for (const Node& option : children_of(node_)) all.set(option.key, option.value());
  return all;
}

std::string read_type(const Node* section, std::string_view fallback, std::string_view types,
                      Diagnostics& diagnostics) {
  const Node* node = section != nullptr && section->is_map() ? given(section, "type") : section;
  if (node == nullptr) return std::string(fallback);
  std::string type = lower_case(node->spelling);
  if (node->is_scalar() && is_listed(type, types)) return type;
  refuse(*node, "a type that Ludwig knows", suggest_name(type, split(types, ' '), "choose from"), diagnostics);
  return "";
}

}  // namespace trimtab::dialects::ludwig
