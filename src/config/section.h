#pragma once
// Reads maps and words whose allowed names are known, with hints for names that are not.
#include <optional>
#include <string>
#include <vector>

#include "document/fields.h"

namespace trimtab::config {

// A map with a fixed set of keys. The constructors report any other key. A node that is absent or is no map gives a
// section without keys.
class Section {
 public:
  // The keys are those under `table_path` in the table of keys, such as "sweep.limits".
  Section(const Node* node, std::string_view table_path, Diagnostics& diagnostics);
  // `scope` is as for guess_key.
  Section(const Node* node, std::string_view scope, const std::vector<std::string>& keys, Diagnostics& diagnostics);

  // Null when the key is absent or has no value.
  [[nodiscard]] const Node* operator[](std::string_view key) const { return given(node_, key); }
  // Like operator[], but reports a missing key, unless a misspelling of that key has been reported.
  [[nodiscard]] const Node* require(std::string_view key, std::string hint) const;
  // Whether the user has given the key, if only misspelt.
  [[nodiscard]] bool attempts(std::string_view key) const;

 private:
  const Node* node_;
  Diagnostics* diagnostics_;
  std::vector<std::string> misspelt_;
};

// Reads one of `words`, in the manner of the readers in document/fields.h.
std::optional<std::string> read_word(const Node* node, const std::vector<std::string>& words, Diagnostics& diagnostics);

}  // namespace trimtab::config
