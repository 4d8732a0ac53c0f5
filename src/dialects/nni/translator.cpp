#include "dialects/nni/translator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/objective.h"
#include "core/text.h"
#include "document/fields.h"
#include "document/user_files.h"

namespace trimtab::dialects::nni {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

// An integer, or a number with one of the units; rounded up.
std::optional<std::int64_t> amount_in(const Node& node, std::initializer_list<Unit> units) {
  if (node.scalar.is_int()) return node.scalar.as_int();
  const std::string text = lower_case(trim(node.spelling));
  for (const auto& [name, size] : units) {
    const auto number =
        text.ends_with(name) ? parse_number(trim(text.substr(0, text.size() - name.size()))) : std::nullopt;
    if (number && std::abs(*number * size) < kLargestWhole) return std::llround(std::ceil((*number * size) - 1e-9));
  }
  return std::nullopt;
}

}  // namespace

void Translator::put(std::string_view key, const Value& value, const Node& origin) {
  if (value.is_null()) return;
  Node* map = &native;
  if (const std::size_t dot = key.find('.'); dot != std::string_view::npos) {
    map = native.find(key.substr(0, dot));
    if (map == nullptr) map = &native.set(key.substr(0, dot), empty_map(origin.at));
    key.remove_prefix(dot + 1);
  }
  map->set(key, derived_node(value, origin)).path = origin.path;
}

void Translator::warn_of_ineffective_settings() {
  if (ineffective.empty()) return;
  std::ranges::stable_sort(ineffective, {}, [](const Node* setting) { return setting->key_at.line; });
  const auto paths = names_by(ineffective, [](const Node* setting) { return "'" + setting->path + "'"; });
  diagnostics.warn(ineffective.front()->key_at, "these settings have no effect here: " + join(paths, ", "));
}

std::optional<std::int64_t> Translator::integer(const Node* node, std::int64_t least) {
  return read_integer(node, diagnostics, least);
}

std::optional<double> Translator::number(const Node* node, double least, double most) {
  if (node == nullptr) return std::nullopt;
  const auto number = metric_number(node->scalar);
  if (number && *number >= least && *number <= most) return number;
  refuse(*node, fmt::format("a number from {} to {}", format_number(least), format_number(most)), "", diagnostics);
  return std::nullopt;
}

std::optional<std::int64_t> Translator::duration(const Node* node) {
  if (node == nullptr) return std::nullopt;
  const auto seconds = amount_in(*node, {{"d", 86'400}, {"h", 3600}, {"m", 60}, {"s", 1}});
  if (seconds > 0) return seconds;
  refuse(*node, "whole seconds, or a number with one of the units d, h, m and s",
         "write it like 90m or 1.5h, and above 0", diagnostics);
  return std::nullopt;
}

std::optional<std::int64_t> Translator::megabytes(const Node* node) {
  if (node == nullptr) return std::nullopt;
  // The units from `ti` on are Kubernetes' spellings, which the platform adl takes.
  const auto size = amount_in(*node, {{"tb", 0x1p20},
                                      {"gb", 0x1p10},
                                      {"mb", 1},
                                      {"kb", 0x1p-10},
                                      {"b", 0x1p-20},
                                      {"ti", 0x1p20},
                                      {"gi", 0x1p10},
                                      {"mi", 1},
                                      {"g", 1e9 / 0x1p20},
                                      {"m", 1e6 / 0x1p20}});
  if (size >= 0) return size;
  refuse(*node, "megabytes, or a number with a unit", "write it like 8192 or 8gb", diagnostics);
  return std::nullopt;
}

Value Translator::gpu_indices(const Node* node) {
  if (node == nullptr) return {};
  std::vector<std::string> texts = split(node->spelling, ',');
  if (node->is_list()) texts.clear();
  for (const Node& item : node->children) texts.push_back(item.spelling);
  Value::List indices;
  for (const std::string& text : texts) {
    const auto index = parse_integer(trim(text));
    if (node->is_map() || !index || *index < 0 || std::ranges::count(indices, Value(*index)) > 0) {
      refuse(*node, "the numbers of GPUs, each once", "write it like 0,1 or [0, 1]", diagnostics);
      return {};
    }
    indices.emplace_back(*index);
  }
  return indices.empty() ? Value() : Value(indices);
}

std::optional<std::string> Translator::path(const Node* node) {
  return read_path(node, translation.folder, diagnostics);
}

std::string folded(std::string_view name) {
  std::string text = lower_case(name);
  std::erase(text, '_');
  return text;
}

const Node* find_folded(const Node& map, std::string_view name) {
  const auto last = std::find_if(map.children.rbegin(), map.children.rend(),
                                 [name](const Node& child) { return folded(child.key) == name; });
  return last == map.children.rend() || last->is_null() ? nullptr : &*last;
}

Fields::Fields(const Node* map, Translator& translator)
    : map_(expect_map(map, "{name: value}", translator.diagnostics) ? map : nullptr), translator_(&translator) {}

const Node* Fields::take(std::string_view name, std::string_view v1_name) {
  if (!v1_name.empty()) {
    twins_.emplace_back(translator_->is_v1 ? name : v1_name, translator_->is_v1 ? v1_name : name);
    if (translator_->is_v1) name = v1_name;
  }
  if (std::ranges::count(asked_, name) == 0) asked_.emplace_back(name);
  if (map_ == nullptr) return nullptr;
  const Node* node = translator_->is_v1 ? map_->find(name) : find_folded(*map_, folded(name));
  return node != nullptr && !node->is_null() ? node : nullptr;
}

const Node* Fields::require(std::string_view name, std::string_view v1_name, std::string hint) {
  const Node* node = take(name, v1_name);
  if (node == nullptr && map_ != nullptr) {
    translator_->diagnostics.error(map_->path.empty() ? map_->at : map_->key_at,
                                   fmt::format("'{}{}{}' is missing", map_->path, map_->path.empty() ? "" : ".",
                                               translator_->is_v1 && !v1_name.empty() ? v1_name : name),
                                   std::move(hint));
  }
  return node;
}

void Fields::ignore(std::string_view names) {
  for (const std::string& name : split(names, ' ')) {
    if (const Node* node = name.empty() ? nullptr : take(name)) translator_->ineffective.push_back(node);
  }
}

std::string Fields::hint_for(const std::string& key) const {
  for (const auto& [other, own] : twins_) {
    if (folded(other) != folded(key)) continue;
    return fmt::format("a config {} 'trainingServicePlatform' calls it '{}'", translator_->is_v1 ? "with" : "without",
                       own);
  }
  if (!translator_->is_v1) return suggest_name(key, asked_, "the keys here are");
  const auto meant = closest_word(key, asked_);
  return meant ? "did you mean '" + *meant + "'?" : "";
}

void Fields::finish() {
  for (const Node& child : children_of(map_)) {
    const auto names_it = [&](const std::string& name) {
      return translator_->is_v1 ? name == child.key : folded(name) == folded(child.key);
    };
    if (std::ranges::any_of(asked_, names_it)) continue;
    const std::string message = fmt::format("unknown key '{}'", child.path);
    if (translator_->is_v1) {
      translator_->diagnostics.warn(child.key_at, message + " has no effect", hint_for(child.key));
    } else {
      translator_->diagnostics.error(child.key_at, message, hint_for(child.key));
    }
  }
}

}  // namespace trimtab::dialects::nni
