#include "document/node.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <utility>

#include "core/front_end.h"
#include "core/json.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

std::optional<Value> unsigned_integer(std::string_view digits, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  return end == digits.end() && error == std::errc() ? std::optional(Value::whole(number)) : std::nullopt;
}

Value resolve(std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (text.empty() || is_listed(text, "~ null Null NULL")) return {};
  if (is_listed(text, "true True TRUE")) return true;
  if (is_listed(text, "false False FALSE")) return false;
  if (is_listed(text, ".nan .NaN .NAN")) return std::numeric_limits<double>::quiet_NaN();
  const std::string_view magnitude = text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0);
  if (is_listed(magnitude, ".inf .Inf .INF")) return text[0] == '-' ? -kInfinity : kInfinity;
  if (text.starts_with("0x") || text.starts_with("0o"))
    return unsigned_integer(text.substr(2), text[1] == 'x' ? 16 : 8).value_or(text);
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return text;
  if (const auto whole = parse_integer(text)) return *whole;
  if (const auto large = text[0] == '-' ? std::nullopt : unsigned_integer(magnitude, 10)) return *large;
  if (const auto number = parse_number(text)) return *number;
  return text;
}

void name_children(Node& node, bool keeps_paths) {
  for (std::size_t index = 0; index < node.children.size(); ++index) {
    Node& child = node.children[index];
    if (!keeps_paths || child.path.empty()) {
      child.path = node.is_list() ? node.path + "[" + std::to_string(index) + "]"
                                  : node.path + (node.path.empty() ? "" : ".") + shortened(child.key);
      if (const std::string_view argument = argument_for_key(child.path); !argument.empty()) child.path = argument;
    }
    name_children(child, keeps_paths);
  }
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view name) { return const_cast<Node*>(std::as_const(*this).find(name)); }

Node& Node::set(std::string_view name, Node child) {
  if (!is_map()) children.clear();
  kind = Kind::kMap;
  child.key = name;
  child.key_at = child.at;
  Node* existing = find(name);
  if (existing == nullptr) return children.emplace_back(std::move(child));
  child.plain_key = existing->plain_key;
  return *existing = std::move(child);
}

std::vector<const Node*> Node::one_or_many() const {
  if (!is_list()) return {this};
  std::vector<const Node*> items;
  items.reserve(children.size());
  for (const Node& child : children) items.push_back(&child);
  return items;
}

Value Node::value() const {
  if (is_scalar()) return scalar;
  Value whole = is_map() ? Value::map() : Value::list();
  for (const Node& child : children) {
    if (is_map()) {
      whole.as_map().push_back({child.key, child.value()});
    } else {
      whole.push(child.value());
    }
  }
  return is_list() && tag == kTupleTag ? Value::tuple(std::move(whole.as_list())) : whole;
}

Position Node::position_of(std::string_view part) const {
  if (at.source == nullptr) return at;
  const std::size_t offset = at.source->text.find(part, offset_of(at));
  return offset == std::string::npos ? at : position_at(*at.source, offset);
}

const Node* given(const Node* map, std::string_view key) {
  const Node* node = map != nullptr ? map->find(key) : nullptr;
  return node != nullptr && !node->is_null() ? node : nullptr;
}

std::span<const Node> children_of(const Node* node) {
  return node != nullptr ? node->children : std::span<const Node>();
}

std::vector<const Node*> items_in(const Node* node) {
  return node != nullptr ? node->one_or_many() : std::vector<const Node*>();
}

std::vector<std::string> keys_in(const Node* map) { return names_by(children_of(map), &Node::key); }

Node node_from_value(const Value& value, const Position& at) {
  Node node{.at = at, .key_at = at};
  if (value.is_map()) {
    node.kind = Node::Kind::kMap;
    for (const auto& [key, member] : value.as_map()) node.children.emplace_back(node_from_value(member, at)).key = key;
  } else if (value.is_list()) {
    node.kind = Node::Kind::kList;
    if (value.is_tuple()) node.tag = kTupleTag;
    for (const Value& item : value.as_list()) node.children.push_back(node_from_value(item, at));
  } else {
    node.scalar = value;
    node.spelling = to_text(value);
  }
  return node;
}

Node plain_scalar(std::string_view text, const Position& at) {
  return {.scalar = resolve(text), .spelling = std::string(text), .plain = true, .at = at, .key_at = at};
}

void name_paths(Node& node, std::string path) {
  node.path = std::move(path);
  name_children(node, false);
}

void name_missing_paths(Node& node) { name_children(node, true); }

}  // namespace trimtab
