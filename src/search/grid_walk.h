#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include "core/space.h"

namespace trimtab {

// Walks through every allowed combination of a space's values, the last parameter changing fastest, and skips inactive
// branches. A continuous or unbounded parameter takes `points` evenly spread values, and shares take the combinations
// of such values that sum to 1.
class GridWalk {
 public:
  // As `points`: such a parameter takes any one value that the rules allow.
  static constexpr std::uint64_t kAnyValue = 0;

  // Keeps a reference to the space.
  GridWalk(const Space& space, std::uint64_t points);

  [[nodiscard]] bool done() const { return done_; }
  // The current combination. Meaningless once done().
  [[nodiscard]] const Point& point() const { return point_; }
  void advance();
  void restart();

 private:
  [[nodiscard]] double coordinate(std::size_t index, std::uint64_t digit) const;
  // The parameter's first digit and the one after its last, given the digits before it.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> digit_range(std::size_t index) const;
  bool take_value(std::size_t index, std::uint64_t from);
  void walk_on(std::size_t depth, bool backtracks);

  const Space* space_;
  std::uint64_t points_;
  std::vector<std::uint64_t> digits_;
  Point point_;
  bool done_ = false;
};

}  // namespace trimtab
