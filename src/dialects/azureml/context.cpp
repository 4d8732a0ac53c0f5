#include "dialects/azureml/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace trimtab::dialects::azureml {

void Context::check_keys(const Node& map, std::string_view used, std::string_view for_cloud) {
  const std::vector<std::string> cloud = split(for_cloud, ' ');
  std::vector<std::string> known = split(used, ' ');
  known.insert(known.end(), cloud.begin(), cloud.end());
  for (const Node& child : map.children) {
    if (std::ranges::count(cloud, child.key) > 0 && !child.is_null()) cloud_only.push_back(child);
    if (!map.is_map() || std::ranges::count(known, child.key) > 0) continue;
    const std::string message = fmt::format("unknown key '{}'", child.path);
    if (const auto meant = closest_word(child.key, known); meant && map.find(*meant) == nullptr) {
      diagnostics.error(child.key_at, message, fmt::format("did you mean '{}'?", *meant));
    } else {
      diagnostics.warn(child.key_at, message, "it has no effect here");
    }
  }
}

void Context::warn_of_cloud_settings(const Node& root) {
  std::ranges::stable_partition(cloud_only, [&root](const Node& one) { return one.at.source == root.at.source; });
  std::vector<std::string> keys;
  for (const Node& setting : cloud_only) {
    if (std::ranges::count(keys, "'" + setting.key + "'") == 0) keys.push_back("'" + setting.key + "'");
  }
  if (keys.empty()) return;
  diagnostics.warn(
      cloud_only.front().key_at, "these settings are for Azure's cloud and have no effect here: " + join(keys, ", "),
      "commands run on this machine with the software that it has, unless --set executor=... says otherwise");
}

const Node* required(const Node& map, std::string_view key, std::string hint, Diagnostics& diagnostics) {
  const Node* node = given(&map, key);
  if (node == nullptr) {
    diagnostics.error(map.path.empty() ? map.at : map.key_at,
                      fmt::format("'{}{}{}' is missing", map.path, map.path.empty() ? "" : ".", key), std::move(hint));
  }
  return node;
}

std::string word_at(const Node* map, std::string_view key) {
  const Node* node = given(map, key);
  return node != nullptr ? lower_case(node->spelling) : "";
}

Node literal_node(const Node& literal) {
  return literal.scalar.is_bool() ? text_node(literal.scalar.as_bool() ? "True" : "False", literal.at) : literal;
}

}  // namespace trimtab::dialects::azureml
