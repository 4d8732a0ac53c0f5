#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "document/node.h"

namespace trimtab::dialects::ludwig {

// One map of the `hyperopt` section, with Ludwig's defaults. It remembers which keys have found a use.
class Options {
 public:
  // `node` may be absent, and then `at` stands for it. `defaults` is a JSON object.
  Options(const Node* node, const Position& at, std::string_view defaults, Diagnostics& diagnostics);

  // The value as it is written, even if that is null, or else the default.
  Node take(std::string_view key);
  // Null unless the file gives the key a value.
  const Node* take_written(std::string_view key);
  // Warns of each key that was not taken, unless its value is null or the default.
  void warn_of_rest() const;

  [[nodiscard]] const Position& at() const { return at_; }
  // The written keys and the defaults.
  [[nodiscard]] Value filled() const;

 private:
  const Node* node_;
  Position at_;
  Value defaults_;
  Diagnostics* diagnostics_;
  std::vector<std::string> taken_ = {"type"};
};

// The `type` of a section, which may also be written as a bare name, in lower case. Empty after an error, which is
// reported if the type is not among `types`, separated by spaces.
std::string read_type(const Node* section, std::string_view fallback, std::string_view types, Diagnostics& diagnostics);

}  // namespace trimtab::dialects::ludwig
