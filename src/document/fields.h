#pragma once
// Typed reading of nodes. Each function takes null for an absent node, and gives nullopt for one that is
// absent or wrong, after reporting the latter.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab {

// Up to here, a double holds every whole number.
constexpr double kLargestWhole = 9007199254740992.0;

// The value as a message shows it.
std::string found(const Node& node);
// Reports "'PATH' must be EXPECTED (found VALUE)".
void refuse(const Node& node, std::string_view expected, std::string hint, Diagnostics& diagnostics);
// Whether the node is there and is a map. `example` shows one.
bool expect_map(const Node* node, std::string_view example, Diagnostics& diagnostics);

// Any scalar but null, as it was spelled.
std::optional<std::string> read_text(const Node* node, Diagnostics& diagnostics);
// One of `words`.
std::optional<std::string> read_word(const Node* node, const std::vector<std::string>& words, Diagnostics& diagnostics);
std::optional<bool> read_flag(const Node* node, Diagnostics& diagnostics);
// Finite.
std::optional<double> read_number(const Node* node, Diagnostics& diagnostics);
// Also written as 1e3 or 10.0.
std::optional<std::int64_t> read_integer(const Node* node, Diagnostics& diagnostics, std::int64_t least = INT64_MIN);
// Seconds, or with units: 500ms, 10m, 1h30m, 2d, 01:30:00.
std::optional<Millis> read_duration(const Node* node, Diagnostics& diagnostics);
// Bytes, or with a unit in powers of 1024: 512MB, 16G, 1.5GiB.
std::optional<std::int64_t> read_size(const Node* node, Diagnostics& diagnostics);
// Regular expressions for the texts that those two take.
std::string duration_pattern();
std::string size_pattern();

// A map with a fixed set of keys. Making one reports the others.
class Section {
 public:
  // `scope` is as for guess_key. A node that is absent or no map gives a section without keys.
  Section(const Node* node, std::string_view scope, const std::vector<std::string>& keys, Diagnostics& diagnostics);

  // Null when the key is absent or has no value.
  [[nodiscard]] const Node* operator[](std::string_view key) const;
  // Reports a missing key, unless a misspelling of it has been reported.
  [[nodiscard]] const Node* require(std::string_view key, std::string hint) const;
  // Whether the key is there, be it misspelt.
  [[nodiscard]] bool attempts(std::string_view key) const;

 private:
  const Node* node_;
  Diagnostics* diagnostics_;
  std::vector<std::string> misspelt_;
};

}  // namespace trimtab
