#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "document/node.h"
#include "document/outline.h"

namespace trimtab {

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

  // `keys` are those of maps and the numbers of lists' items. From a map or a null on, they may be new.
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
