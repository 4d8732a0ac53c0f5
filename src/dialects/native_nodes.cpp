#include "dialects/native_nodes.h"

#include <algorithm>

#include "core/shell_words.h"
#include "document/yaml_writer.h"

namespace trimtab::dialects {

Node empty_map(const Position& at) { return {.kind = Node::Kind::kMap, .at = at, .key_at = at}; }

Node text_node(const std::string& text, const Position& at) {
  Node node = node_from_value(text, at);
  const bool starts_well = !text.empty() && (is_shell_name(text.substr(0, 1)) || text.starts_with("${{"));

  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
  node.plain = starts_well && is_ascii && !is_yaml_keyword(text) && !text.ends_with(' ') && !text.ends_with(':') &&
               text.find(": ") == std::string::npos && text.find(" #") == std::string::npos;
  return node;
}

Node derived_node(const Value& value, const Node& origin) {
  Node node =
      value.is_map() ? empty_map(origin.at) : node_from_value(value.is_list() ? Value::list() : value, origin.at);
  if (value.is_string()) node = text_node(value.as_string(), origin.at);
  if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) node.set(key, derived_node(member, origin));
  } else if (value.is_list()) {
    if (value.is_tuple()) node.tag = kTupleTag;
    for (const Value& item : value.as_list()) node.children.push_back(derived_node(item, origin));
  }
  return node;
}

}  // namespace trimtab::dialects
