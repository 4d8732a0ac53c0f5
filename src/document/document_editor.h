#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "core/text.h"
#include "document/node.h"
#include "document/outline.h"

namespace trimtab {

// The child of a Node or an Outline under a map's key or a list's index. Null when there is none.
template <typename Tree>
Tree* child_at(Tree& parent, const std::string& key) {
  if (parent.kind == decltype(parent.kind)::kList) {
    const std::int64_t index = parse_integer(key).value_or(-1);
    return index >= 0 && std::cmp_less(index, parent.children.size()) ? &parent.children[index] : nullptr;
  }
  const auto found = std::ranges::find(parent.children, key, &Tree::key);
  return found == parent.children.end() ? nullptr : &*found;
}

// Sets values in the text of a YAML or JSON document, and leaves every other byte as it is.
//
// A value that has an anchor keeps it, and so its aliases follow. A value that is set at or within an alias, or over
// a key from `<<`, changes only there.
class DocumentEditor {
 public:
  enum class Syntax : std::uint8_t { kYaml, kJson };  // in which new values are written

  // Throws InputError for a text that is no document.
  DocumentEditor(std::string text, Syntax syntax);

  [[nodiscard]] const std::string& text() const { return text_; }
  // The document as the text now has it. The reference lasts until the next `set`.
  [[nodiscard]] const Node& root();

  // `keys` are maps' keys and lists' indices. Keys that are missing below a map or a null are added.
  void set(std::span<const std::string> keys, const Value& value);
  // When paths are set in the order of this number, an alias is written out only after its anchor has changed.
  [[nodiscard]] std::size_t rank(std::span<const std::string> keys) const;

 private:
  [[nodiscard]] std::string written(const Node& node) const;
  void replace(const Outline& place, const Node& node);
  void add_entry(const Outline& map, const Node& entry);
  void write_out_aliases_into(const Outline& place, const Node& before, const Node& after);

  std::string text_;
  Syntax syntax_;
  Outline outline_;
  Node root_;  // its positions mean nothing
  bool root_is_current_ = false;
};

}  // namespace trimtab
