#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "document/diagnostics.h"

namespace trimtab {

// PyYAML's !!python/tuple, which makes a list a tuple.
constexpr std::string_view kTupleTag = "tag:yaml.org,2002:python/tuple";

// A value in a document, which remembers where and how it was written.
struct Node {
  enum class Kind : std::uint8_t { kScalar, kList, kMap };

  Kind kind = Kind::kScalar;
  Value scalar;
  std::string spelling;  // a scalar's characters: "1.10" for the number 1.1
  bool plain = false;    // written without quotes
  std::string tag;       // empty unless the node has a tag outside YAML's core schema
  std::vector<Node> children;
  Position at;

  std::string key;  // this node's key in the map that holds it
  bool plain_key = false;
  Position key_at;
  std::string path;  // "limits.trials" or "objective[1]", for messages; see name_paths

  [[nodiscard]] bool is_map() const { return kind == Kind::kMap; }
  [[nodiscard]] bool is_list() const { return kind == Kind::kList; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::kScalar; }
  [[nodiscard]] bool is_null() const { return is_scalar() && scalar.is_null(); }

  // Null when the key is absent or this is no map.
  [[nodiscard]] const Node* find(std::string_view name) const;
  [[nodiscard]] Node* find(std::string_view name);
  // Makes this a map if it is none. A key that exists keeps its place.
  Node& set(std::string_view name, Node child);

  // A list's items, or else this node alone.
  [[nodiscard]] std::vector<const Node*> one_or_many() const;

  [[nodiscard]] Value value() const;
  // Where `part` first stands in the source from this node on; else where the node does.
  [[nodiscard]] Position position_of(std::string_view part) const;
};

// The value under `key`. Null when the map, the key or the key's value is absent.
const Node* given(const Node* map, std::string_view key);
// A map's entries or a list's items; none if the node is absent.
std::span<const Node> children_of(const Node* node);
// As Node::one_or_many, but none if the node is absent.
std::vector<const Node*> items_in(const Node* node);

// The keys of a map that may be absent.
std::vector<std::string> keys_in(const Node* map);

Node node_from_value(const Value& value, const Position& at = {});
// Text without quotes, typed by YAML 1.2's core schema: 1e-5 is a number, and `no` is text.
Node plain_scalar(std::string_view text, const Position& at = {});

// Sets `path` of the node and of all below it.
void name_paths(Node& node, std::string path = "");
// The same, but a node that has a path keeps it.
void name_missing_paths(Node& node);

}  // namespace trimtab
