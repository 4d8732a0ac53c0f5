#pragma once
#include <string_view>
#include <vector>

#include "core/value.h"

namespace trimtab::exchange {

// How a table writes its numbers, learned from its cells: 1,024 is a thousand or a little over one.
class NumberStyle {
 public:
  explicit NumberStyle(char delimiter) : delimiter_(delimiter) {}

  void learn(std::string_view cell);

  // What the cell can mean: nothing for text, and two numbers where the table does not tell which.
  [[nodiscard]] std::vector<Value> readings(std::string_view cell) const;
  // Of two readings, whether the first, with a decimal point, is safe to assume.
  [[nodiscard]] bool presumes_point(std::string_view cell) const;

 private:
  char delimiter_;
  bool saw_point_ = false;  // in a cell that can be read in no other way
  bool saw_comma_ = false;
};

// Whether the cell is one of the ways to write "no value": empty, NA, #N/A, null and so on.
bool means_missing(std::string_view cell);

}  // namespace trimtab::exchange
