#include "document/outline.h"

#include "core/error.h"
#include "core/json.h"
#include "document/document.h"
#include "document/yaml_events.h"

namespace trimtab {
namespace {

using Kind = Outline::Kind;

class YamlOutliner {
 public:
  explicit YamlOutliner(std::string_view text) : text_(text), yaml_(text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if ((static_cast<unsigned char>(text[at]) & 0xc0U) != 0x80) character_offsets_.push_back(at);
    }
  }

  // Empty documents may stand around the one that counts.
  Outline document() {
    Outline root{.begin = text_.size(), .end = text_.size()};
    advance();
    while (root.kind == Kind::kScalar && advance() == YAML_DOCUMENT_START_EVENT) {
      advance();
      root = value();
      advance();
    }
    return root;
  }

 private:
  // libyaml counts characters.
  [[nodiscard]] std::size_t offset(const yaml_mark_t& mark) const {
    return mark.index < character_offsets_.size() ? character_offsets_[mark.index] : text_.size();
  }

  yaml_event_type_t advance() {
    if (!yaml_.next()) throw InputError("the text is not valid YAML");
    return yaml_.event.type;
  }

  // Reads the value that the current event starts.
  Outline value() {
    Outline read{.begin = offset(yaml_.event.start_mark),
                 .inner = offset(yaml_.event.end_mark),
                 .end = offset(yaml_.event.end_mark)};
    if (yaml_.event.type == YAML_ALIAS_EVENT) {
      read.kind = Kind::kAlias;
      read.anchor = text_of(yaml_.event.data.alias.anchor);
    } else if (yaml_.event.type == YAML_SCALAR_EVENT) {
      const auto& scalar = yaml_.event.data.scalar;
      read.anchor = text_of(scalar.anchor);
      read.is_block = scalar.style == YAML_LITERAL_SCALAR_STYLE || scalar.style == YAML_FOLDED_SCALAR_STYLE;
    } else if (yaml_.event.type == YAML_SEQUENCE_START_EVENT) {
      read.kind = Kind::kList;
      read.anchor = text_of(yaml_.event.data.sequence_start.anchor);
      read.is_block = yaml_.event.data.sequence_start.style == YAML_BLOCK_SEQUENCE_STYLE;
      while (advance() != YAML_SEQUENCE_END_EVENT) read.children.push_back(value());
    } else {
      read.kind = Kind::kMap;
      read.anchor = text_of(yaml_.event.data.mapping_start.anchor);
      read.is_block = yaml_.event.data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE;
      while (advance() != YAML_MAPPING_END_EVENT) read.children.push_back(entry());
    }
    // The event that ends a block comes only at the next value, after any comments.
    read.end = read.is_block && !read.children.empty() ? read.children.back().end : offset(yaml_.event.end_mark);
    return read;
  }

  Outline entry() {
    std::string name = yaml_.event.type == YAML_SCALAR_EVENT ? text_of(yaml_.event.data.scalar.value) : "";
    const Outline key = value();
    advance();
    Outline read = value();
    read.key = std::move(name);
    read.key_begin = key.begin;
    read.key_end = key.end;
    return read;
  }

  std::string_view text_;
  std::vector<std::size_t> character_offsets_;
  YamlEvents yaml_;
};

// Outlines valid JSON without libyaml, which refuses some of it.
class JsonOutliner {
 public:
  explicit JsonOutliner(std::string_view text) : text_(text) {}

  Outline value() {
    const char first = next();
    Outline read{.begin = at_};
    if (first == '{' || first == '[') {
      read.kind = first == '{' ? Kind::kMap : Kind::kList;
      read.inner = ++at_;
      while (next() != '}' && next() != ']') read.children.push_back(first == '{' ? entry() : value());
      ++at_;
    } else if (first == '"') {
      for (++at_; text_.at(at_) != '"';) at_ += text_[at_] == '\\' ? 2 : 1;
      ++at_;
    } else {
      at_ = text_.find_first_of(" \t\r\n,]}", at_);
    }
    read.end = at_;
    return read;
  }

 private:
  // Moves to the next value or bracket.
  char next() {
    at_ = text_.find_first_not_of(" \t\r\n,:", at_);
    return text_.at(at_);
  }

  Outline entry() {
    const Outline key = value();
    Outline read = value();
    read.key = parse_json(text_.substr(key.begin, key.end - key.begin)).as_string();
    read.key_begin = key.begin;
    read.key_end = key.end;
    return read;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

Outline outline_of(std::string_view text) {
  const std::string plain = without_json_comments(text);
  return is_json_document(plain) ? JsonOutliner(plain).value() : YamlOutliner(text).document();
}

}  // namespace trimtab
