#include "dialects/native_nodes.h"

#include <algorithm>

#include "core/shell_words.h"
#include "document/yaml_writer.h"

namespace trimtab::dialects {
namespace {

void unquote_where_safe(Node& node) {
  for (Node& child : node.children) unquote_where_safe(child);
  if (!node.scalar.is_string()) return;
  const std::string& text = node.spelling;
  const bool starts_well = !text.empty() && (is_shell_name(text.substr(0, 1)) || text.starts_with("${{"));
  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
  node.plain = starts_well && is_ascii && !is_yaml_keyword(text) && !text.ends_with(' ') && !text.ends_with(':') &&
               text.find(": ") == std::string::npos && text.find(" #") == std::string::npos;
}

}  // namespace

Node empty_map(const Position& at) { return {.kind = Node::Kind::kMap, .at = at, .key_at = at}; }

Node text_node(const std::string& text, const Position& at) { return derived_node(text, {.at = at}); }

Node derived_node(const Value& value, const Node& origin) {
  Node node = node_from_value(value, origin.at);
  unquote_where_safe(node);
  return node;
}

}  // namespace trimtab::dialects
