#include "document/document_editor.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/json.h"
#include "document/document.h"
#include "document/yaml_writer.h"

namespace trimtab {
namespace {

using Kind = Outline::Kind;
constexpr std::string_view kBlanks = " \t\n";

// How far keys lead through what is written out in the text.
struct Stop {
  const Outline* place;
  std::size_t depth;  // the number of keys that led there
};

Stop walk(const Outline& root, std::span<const std::string> keys) {
  Stop stop{&root, 0};
  for (; stop.depth < keys.size(); ++stop.depth) {
    const Outline* child = child_at(*stop.place, keys[stop.depth]);
    if (child == nullptr) break;
    stop.place = child;
  }
  return stop;
}

// Makes the keys that are missing.
Node& node_at(Node& root, std::span<const std::string> keys) {
  Node* node = &root;
  for (const std::string& key : keys) {
    Node* child = child_at(*node, key);
    node = child != nullptr ? child : &node->set(key, {});
  }
  return *node;
}

void drop_tags(Node& node) {
  node.tag.clear();
  for (Node& child : node.children) drop_tags(child);
}

// A tag such as !!python/tuple says what the program makes of a list or a map, and so stays for another of that kind.
void assign(Node& node, const Value& value) {
  Node fresh = node_from_value(value);
  drop_tags(fresh);
  if (!node.is_scalar() && node.kind == fresh.kind) fresh.tag = std::move(node.tag);
  fresh.key = std::move(node.key);
  fresh.plain_key = node.plain_key;
  node = std::move(fresh);
}

// Moves all offsets from `from` on. The sum wraps, so `growth` may stand for a negative number.
void shift(Outline& outline, std::size_t from, std::size_t growth) {
  if (outline.end < from) return;
  for (std::size_t* offset : {&outline.begin, &outline.inner, &outline.end, &outline.key_begin, &outline.key_end}) {
    if (*offset >= from) *offset += growth;
  }
  for (Outline& child : outline.children) shift(child, from, growth);
}

using NodesByAnchor = std::map<std::string, const Node*>;

// What each anchor within `place` stands for once `after` has replaced `before` there: the new value at the same
// keys, or else still the old one.
void collect_inner_anchors(const Outline& place, const Node& before, const Node* after, NodesByAnchor& anchors) {
  for (std::size_t index = 0; index < place.children.size(); ++index) {
    const Outline& child = place.children[index];
    const std::string key = place.kind == Kind::kList ? std::to_string(index) : child.key;
    const Node* old = child_at(before, key);
    if (old == nullptr) continue;
    const Node* fresh = after != nullptr ? child_at(*after, key) : nullptr;
    collect_inner_anchors(child, *old, fresh, anchors);
    if (child.kind != Kind::kAlias && !child.anchor.empty()) anchors[child.anchor] = fresh != nullptr ? fresh : old;
  }
}

// The aliases from the offset `from` on that name one of these anchors, in the order of the text.
void collect_aliases(const Outline& outline, std::size_t from, NodesByAnchor& anchors,
                     std::vector<std::pair<const Outline*, const Node*>>& aliases) {
  if (const auto named = anchors.find(outline.anchor); outline.begin >= from && named != anchors.end()) {
    if (outline.kind == Kind::kAlias) {
      aliases.emplace_back(&outline, named->second);
    } else {
      anchors.erase(named);  // the name is given anew
    }
  }
  for (const Outline& child : outline.children) collect_aliases(child, from, anchors, aliases);
}

bool ends_in_block_scalar(const Outline& outline) {
  return outline.is_block && (outline.children.empty() || ends_in_block_scalar(outline.children.back()));
}

std::size_t start_of_line(std::string_view text, std::size_t offset) { return text.substr(0, offset).rfind('\n') + 1; }

}  // namespace

DocumentEditor::DocumentEditor(std::string text, Syntax syntax)
    : text_(std::move(text)), syntax_(syntax), outline_(outline_of(text_)) {}

const Node& DocumentEditor::root() {
  if (root_is_current_) return root_;
  Diagnostics diagnostics;
  root_ = read_document("", text_, diagnostics, ForeignTags::kKeep).value_or(Node());
  diagnostics.throw_if_errors();
  root_is_current_ = true;
  return root_;
}

std::size_t DocumentEditor::rank(std::span<const std::string> keys) const {
  const auto [place, depth] = walk(outline_, keys);
  return depth == keys.size() ? place->begin : place->end;
}

void DocumentEditor::set(std::span<const std::string> keys, const Value& value) {
  const auto [place, depth] = walk(outline_, keys);
  // The usual case, one scalar in place of another, needs no new reading of the text.
  if (depth == keys.size() && place->kind == Kind::kScalar && !place->is_block && place->begin < place->end &&
      !value.is_list() && !value.is_map()) {
    const std::size_t size = text_.size();
    replace(*place, node_from_value(value));
    shift(outline_, place->end, text_.size() - size);
  } else {
    Node tree = root();
    Node& reached = node_at(tree, keys.first(depth));
    const Node before = reached;
    assign(node_at(reached, keys.subspan(depth)), value);
    if (depth < keys.size() && place->kind == Kind::kMap) {
      add_entry(*place, *reached.find(keys[depth]));
    } else {
      write_out_aliases_into(*place, before, reached);
      replace(*place, reached);
    }
    outline_ = outline_of(text_);
  }
  root_is_current_ = false;
}

std::string DocumentEditor::written(const Node& node) const {
  return syntax_ == Syntax::kJson ? to_program_json(node.value()) : write_yaml_on_one_line(node);
}

void DocumentEditor::replace(const Outline& place, const Node& node) {
  std::string fresh = written(node);
  if (place.kind != Kind::kAlias && !place.anchor.empty()) fresh.insert(0, "&" + place.anchor + " ");
  std::size_t begin = place.begin;
  std::size_t end = place.end;
  const std::string_view after_key = std::string_view(text_).substr(place.key_end, begin - place.key_end);
  const bool has_key = place.key_end > 0;
  if (begin == end && &place == &outline_) {
    fresh = (begin == start_of_line(text_, begin) ? "" : "\n") + fresh + "\n";
  } else if (begin == end) {
    fresh.insert(0, has_key && after_key.find(':') == std::string_view::npos ? ": " : " ");
  } else if (place.is_block) {
    end = text_.find_last_not_of(kBlanks, end - 1) + 1;
    // The dashes of a list may stand right below its key, but a value in brackets may not.
    if (has_key && after_key.find('\n') != std::string_view::npos) {
      const bool follows_colon = trim(after_key) == ":";
      if (follows_colon) begin = text_.find(':', place.key_end) + 1;
      fresh.insert(0, follows_colon ? " " : "  ");
    }
  }
  text_.replace(begin, end - begin, fresh);
}

void DocumentEditor::add_entry(const Outline& map, const Node& entry) {
  const std::string line =
      (syntax_ == Syntax::kJson ? to_json(entry.key) : write_yaml_key(entry)) + ": " + written(entry);
  if (map.children.empty()) {
    text_.insert(map.inner, line);
    return;
  }
  if (!map.is_block) {
    const std::string gap = text_.substr(map.inner, map.children.front().key_begin - map.inner);
    text_.insert(map.children.back().end, "," + (!gap.empty() && trim(gap).empty() ? gap : " ") + line);
    return;
  }
  const std::string margin(map.inner - start_of_line(text_, map.inner), ' ');
  const std::size_t last_line = start_of_line(text_, map.end);
  if (!ends_in_block_scalar(map)) {
    text_.insert(std::min(text_.find('\n', map.end), text_.size()), "\n" + margin + line);
  } else if (trim(std::string_view(text_).substr(last_line, map.end - last_line)).empty()) {
    text_.insert(last_line, margin + line + "\n");
  } else {
    // The text ends within a scalar after | or >, to which a line break would be added.
    text_.insert(map.inner, line + "\n" + margin);
  }
}

// The anchors within a list or a map vanish when it is replaced. All their aliases come after it in the text, so
// its own offsets stay right.
void DocumentEditor::write_out_aliases_into(const Outline& place, const Node& before, const Node& after) {
  NodesByAnchor anchors;
  collect_inner_anchors(place, before, &after, anchors);
  std::vector<std::pair<const Outline*, const Node*>> aliases;
  collect_aliases(outline_, place.end, anchors, aliases);
  for (; !aliases.empty(); aliases.pop_back()) replace(*aliases.back().first, *aliases.back().second);
}

}  // namespace trimtab
