#include "config/section.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/synonyms.h"
#include "core/config_keys.h"

namespace trimtab::config {
namespace {

std::string_view scope_of(std::string_view table_path) {
  if (table_path == "sweep" || table_path == "step") return "";
  return table_path.starts_with("parameter.") ? "parameter" : table_path.substr(table_path.rfind('.') + 1);
}

}  // namespace

Section::Section(const Node* node, std::string_view table_path, Diagnostics& diagnostics)
    : Section(node, scope_of(table_path), config_key(table_path).key_names(), diagnostics) {}

Section::Section(const Node* node, std::string_view scope, const std::vector<std::string>& keys,
                 Diagnostics& diagnostics)
    : node_(node != nullptr && node->is_map() ? node : nullptr), diagnostics_(&diagnostics) {
  for (const Node& child : children_of(node_)) {
    if (std::ranges::count(keys, child.key) > 0) continue;
    KeyGuess guess = guess_key(child.key, scope, keys);
    const std::string place = node_->path.empty() ? "" : fmt::format(" in '{}'", node_->path);
    diagnostics.error(child.key_at, fmt::format("unknown key '{}'{}", shortened(child.key), place), guess.hint);
    misspelt_.push_back(std::move(guess.key));
  }
}

bool Section::attempts(std::string_view key) const {
  return (*this)[key] != nullptr || std::ranges::count(misspelt_, key) > 0;
}

const Node* Section::require(std::string_view key, std::string hint) const {
  if (node_ == nullptr || attempts(key)) return (*this)[key];
  if (const Node* empty = node_->find(key)) {
    diagnostics_->error(empty->key_at, fmt::format("'{}' has no value", empty->path), std::move(hint));
  } else {
    const std::string place = node_->path.empty() ? "" : fmt::format(" from '{}'", node_->path);
    diagnostics_->error(node_->key_at, fmt::format("'{}' is missing{}", key, place), std::move(hint));
  }
  return nullptr;
}

std::optional<std::string> read_word(const Node* node, const std::vector<std::string>& words,
                                     Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  if (node->is_scalar() && std::ranges::count(words, node->spelling) > 0) return node->spelling;
  const std::string hint = guess_word(node->spelling, words);
  refuse(*node, (words.size() == 1 ? "" : "one of ") + join(words, ", "),
         hint.starts_with("did") ? hint : "write one of these names", diagnostics);
  return std::nullopt;
}

}  // namespace trimtab::config
