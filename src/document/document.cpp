#include "document/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "core/unicode.h"
#include "document/syntax_errors.h"
#include "document/user_files.h"
#include "document/yaml_events.h"
#include "document/yaml_writer.h"

namespace trimtab {
namespace {

constexpr int kMaxDepth = 64;
// Aliases may add this much, counted as one for each node and for every 64 bytes of text.
constexpr std::size_t kMaxExpansion = 200'000;
constexpr std::size_t kMostValues = 500'000;
constexpr std::size_t kMostEntries = 10'000;  // of one map
constexpr std::string_view kCoreTags = "tag:yaml.org,2002:";

std::size_t weight_of(const Node& node) {
  std::size_t weight = 1 + ((node.spelling.size() + node.key.size()) / 64);
  for (const Node& child : node.children) weight += weight_of(child);
  return weight;
}

int depth_of(const Node& node) {
  int deepest = 0;
  for (const Node& child : node.children) deepest = std::max(deepest, depth_of(child));
  return deepest + 1;
}

// Builds nodes from libyaml's events. Throws SyntaxError.
class TreeBuilder {
 public:
  // `text` is the source's, with repairs that keep positions.
  TreeBuilder(const Source& source, std::string_view text, Diagnostics& diagnostics, ForeignTags tags)
      : source_(source), diagnostics_(diagnostics), tags_(tags), yaml_(text) {}

  Node document() {
    Node root = plain_scalar("", {.source = &source_});
    advance();
    while (advance() == YAML_DOCUMENT_START_EVENT) {
      const Position start = position(yaml_.event.start_mark);
      advance();
      Node next = node(0);
      advance();
      if (root.is_null()) {
        root = std::move(next);
      } else if (!next.is_null()) {
        diagnostics_.error(start, "a second document starts here, but a file can hold only one",
                           "remove the '---', or move what follows to a file of its own");
      }
    }
    return root;
  }

 private:
  [[nodiscard]] Position position(const yaml_mark_t& mark) const {
    return {&source_, static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1};
  }

  yaml_event_type_t advance() {
    if (yaml_.next()) return yaml_.event.type;
    const bool unreadable = yaml_.parser.error == YAML_READER_ERROR;
    throw explain_syntax_error(
        {.problem = yaml_.parser.problem != nullptr ? yaml_.parser.problem : "out of memory",
         .at = unreadable ? position_at(source_, yaml_.parser.problem_offset) : position(yaml_.parser.problem_mark),
         .context = yaml_.parser.context != nullptr ? yaml_.parser.context : "",
         .context_at = position(yaml_.parser.context_mark)});
  }

  // Reads the node that the current event starts.
  Node node(int depth) {
    const Position at = position(yaml_.event.start_mark);
    check_depth(depth, at);
    count_values(1, at);
    if (yaml_.event.type == YAML_ALIAS_EVENT) return alias(at, depth);
    Node built{.at = at, .key_at = at};
    std::string anchor;
    if (yaml_.event.type == YAML_SCALAR_EVENT) {
      anchor = text_of(yaml_.event.data.scalar.anchor);
      built = scalar(at);
    } else if (yaml_.event.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(yaml_.event.data.sequence_start.anchor);
      built.kind = Node::Kind::kList;
      take_tag(built, text_of(yaml_.event.data.sequence_start.tag));
      while (advance() != YAML_SEQUENCE_END_EVENT) built.children.push_back(node(depth + 1));
    } else {
      anchor = text_of(yaml_.event.data.mapping_start.anchor);
      built.kind = Node::Kind::kMap;
      take_tag(built, text_of(yaml_.event.data.mapping_start.tag));
      read_entries(built, depth);
    }
    if (!anchor.empty()) {
      count_values(weight_of(built), at);
      anchors_[anchor] = built;
    }
    return built;
  }

  void count_values(std::size_t count, const Position& at) {
    values_ += count;
    if (values_ <= kMostValues) return;
    throw SyntaxError(at, fmt::format("the file holds more than {} keys and values", kMostValues),
                      "keep data in a file of its own");
  }

  static void check_depth(int depth, const Position& at) {
    if (depth <= kMaxDepth) return;
    throw SyntaxError(at, fmt::format("this is nested more than {} levels deep", kMaxDepth), "flatten it");
  }

  Node alias(const Position& at, int depth) {
    const std::string name = text_of(yaml_.event.data.alias.anchor);
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      throw SyntaxError(at, fmt::format("the alias '*{0}' has no finished anchor '&{0}' before it", shortened(name)),
                        "define the anchor first; text that starts with * needs quotes");
    }
    expansion_ += weight_of(found->second);
    if (expansion_ > kMaxExpansion) {
      throw SyntaxError(at, fmt::format("aliases expand to more than {} values", kMaxExpansion), "use fewer of them");
    }
    check_depth(depth + depth_of(found->second), at);
    return found->second;
  }

  Node scalar(const Position& at) {
    const auto& data = yaml_.event.data.scalar;
    const std::string text(reinterpret_cast<const char*>(data.value), data.length);
    const std::string tag = text_of(data.tag);
    const bool plain = data.style == YAML_PLAIN_SCALAR_STYLE;
    const std::string type = tag.starts_with(kCoreTags) ? tag.substr(kCoreTags.size()) : "";
    const bool typed = type == "int" || type == "float" || type == "bool" || type == "null";
    Node built = typed || (plain && type != "str" && tag != "!") ? plain_scalar(text, at) : node_from_value(text, at);
    if (type == "float" && built.scalar.is_int()) built = node_from_value(built.scalar.as_number(), at);
    if (typed && !built.is_null()) built.plain = false;  // so no dialect types it anew by its spelling
    if (typed && built.scalar.is_string()) {
      diagnostics_.error(at, fmt::format("'{}' is not a !!{}", shortened(text), type), "remove the tag");
    }
    if (text.find('\0') != std::string::npos) {
      diagnostics_.error(at, "this text holds a NUL character, which no program can be given", "remove it");
      built = node_from_value("?", at);
    }
    take_tag(built, tag);
    return built;
  }

  void take_tag(Node& built, const std::string& tag) {
    if (tag.empty() || tag == "!") return;
    for (const char* type : {"str", "int", "float", "bool", "null", "seq", "map", "merge"}) {
      if (tag == std::string(kCoreTags) + type) return;
    }
    built.tag = tag;
    if (tags_ == ForeignTags::kKeep || (built.is_list() && tag == kTupleTag)) return;
    diagnostics_.error(built.at, fmt::format("the tag '{}' is not supported", shortened(tag)),
                       "write the value itself; text that starts with ! needs quotes");
  }

  void read_entries(Node& map, int depth) {
    std::map<std::string, Position> seen;
    std::vector<Node> merged;
    for (std::size_t entries = 1; advance() != YAML_MAPPING_END_EVENT; ++entries) {
      if (entries > kMostEntries) {
        throw SyntaxError(map.at, fmt::format("this map has more than {} keys", kMostEntries), "use fewer of them");
      }
      const Node key = node(depth + 1);
      advance();
      Node child = node(depth + 1);
      if (!key.is_scalar()) {
        diagnostics_.error(key.at, "a key must be text, not a list or a map",
                           "a placeholder is written \"${{ params.NAME }}\", with the $ and here with the quotes");
      } else if (key.plain && key.spelling.starts_with(kNoBreakSpace)) {
        throw misplaced_no_break_space(key.at);
      } else if (key.plain && key.spelling == "<<") {
        for (const Node* base : child.one_or_many()) merged.push_back(*base);
      } else if (const auto [first, added] = seen.emplace(key.spelling, key.at); !added) {
        diagnostics_.repeated_key(key.at, fmt::format("the key '{}' appears twice", shortened(key.spelling)),
                                  fmt::format("it is first given on line {}; keep one of the two", first->second.line));
        map.set(key.spelling, std::move(child));
      } else {
        if (child.is_null() && child.spelling.empty()) child.at = key.at;
        child.key = key.spelling;
        child.plain_key = key.plain;
        child.key_at = key.at;
        map.children.push_back(std::move(child));
      }
    }
    for (Node& base : merged) {
      if (!base.is_map()) {
        diagnostics_.error(base.at, "'<<' merges maps, and this is none", "write <<: *NAME, with &NAME on a map");
        continue;
      }
      for (Node& child : base.children) {
        if (seen.emplace(child.key, child.key_at).second) map.children.push_back(std::move(child));
      }
    }
  }

  const Source& source_;
  Diagnostics& diagnostics_;
  ForeignTags tags_;
  YamlEvents yaml_;
  std::map<std::string, Node> anchors_;
  std::size_t expansion_ = 0;
  std::size_t values_ = 0;
};

// The code unit that the text starts with as \uXXXX, or 0.
char32_t escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(text.begin() + 2, text.begin() + 6, unit, 16);
  return unit;
}

// JSON is YAML, but for tabs at the margin, surrogate pairs and a few raw characters.
std::string json_as_yaml(std::string_view json) {
  std::string yaml;
  std::size_t lost_columns = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const std::string_view rest = json.substr(at);
    if (const char32_t code =
            rest.size() < 12 ? 0 : from_surrogates(escaped_unit(rest), escaped_unit(rest.substr(6)))) {
      yaml += fmt::format("\\U{:08x}", static_cast<unsigned>(code));
      at += 11;
      lost_columns += 2;
    } else if (rest[0] == '\\') {
      yaml += rest.substr(0, 2);
      ++at;
    } else {
      yaml.push_back(rest[0] == '\t' ? ' ' : rest[0]);
      if (rest[0] == '"') yaml.append(std::exchange(lost_columns, 0), ' ');
    }
  }
  return escape_for_yaml(yaml);
}

// Within brackets, YAML takes a placeholder's braces for a map. If that is what stopped it, this reports the
// mistake and hides the braces, so that the rest of the file can be checked too.
bool repair_placeholder(const SyntaxError& error, std::string& text, Diagnostics& diagnostics) {
  const std::size_t open = offset_of(error.at);
  if (open == 0 || open > text.size() || text.compare(open - 1, 3, "${{") != 0) return false;
  const std::size_t close = text.find("}}", open);
  if (close == std::string::npos || close > text.find('\n', open)) return false;
  const std::string placeholder = shortened(text.substr(open - 1, close - open + 3));
  diagnostics.error(position_at(*error.at.source, open - 1),
                    fmt::format("inside [...] or {{...}}, a value with {} needs quotes", placeholder),
                    fmt::format("put the whole value in quotes, as in \"{}\"", placeholder));
  text.replace(open, 2, "((").replace(close, 2, "))");
  return true;
}

void move_to(Node& node, const Position& at) {
  node.at = node.key_at = at;
  for (Node& child : node.children) move_to(child, at);
}

}  // namespace

bool is_json_document(std::string_view text) {
  if (!trim(text).starts_with('{') && !trim(text).starts_with('[')) return false;
  // What has too many values is refused as YAML, at less cost.
  if (std::cmp_greater(std::ranges::count(text, ','), 4 * kMostValues)) return false;
  try {
    parse_json(text);
    return true;
  } catch (const FormatError&) {
    return false;
  }
}

std::optional<Node> read_document(std::string name, std::string_view bytes, Diagnostics& diagnostics,
                                  ForeignTags tags) {
  constexpr int kMostRepairs = 100;
  if (bytes.size() > kMostDocumentBytes) {
    diagnostics.error({.source = &diagnostics.add_source(std::move(name), "")},
                      "the file is larger than the limit of " + format_bytes(kMostDocumentBytes),
                      "check that it is the one that was meant");
    return std::nullopt;
  }
  const bool has_json_name = lower_case(name).ends_with(".json");
  const Source& source = diagnostics.add_source(std::move(name), with_unix_line_ends(decode_unicode(bytes)));
  if (const auto fault = encoding_fault(source.text)) {
    diagnostics.error(position_at(source, fault->offset), fault->message, "save the file with the encoding UTF-8");
    return std::nullopt;
  }
  std::string text = without_json_comments(source.text);
  // A template goes to a program that may take NaN and Infinity, as Python does.
  const bool is_exempt = tags == ForeignTags::kKeep && is_json_document(text);
  // YAML would read some slips in JSON as other values, such as two numbers without a comma as one text.
  if (const auto slip = has_json_name && !is_exempt ? json_syntax_error(source, text) : std::nullopt) {
    diagnostics.error(slip->at, slip->what(), slip->hint);
    return std::nullopt;
  }
  text = is_json_document(text) ? json_as_yaml(text) : source.text;
  for (int repairs = 0; repairs < kMostRepairs; ++repairs) {
    try {
      return TreeBuilder(source, text, diagnostics, tags).document();
    } catch (const SyntaxError& error) {
      if (repair_placeholder(error, text, diagnostics)) continue;
      diagnostics.error(error.at, error.what(), error.hint);
      break;
    }
  }
  return std::nullopt;
}

Node read_argument(std::string_view text, const Position& at) {
  if (text.find_first_of("[{'\"") == 0) {
    Diagnostics scratch;
    if (auto node = read_document("", text, scratch); node && scratch.error_count() == 0) {
      move_to(*node, at);
      return std::move(*node);
    }
  }
  return plain_scalar(text, at);
}

}  // namespace trimtab
