#pragma once
#include <cstdint>
#include <vector>

#include "core/space.h"

namespace trimtab {

// Walks through every combination of a space's values, the last parameter changing fastest, and skips inactive
// branches. A continuous or unbounded parameter takes `points` evenly spread values.
class GridWalk {
 public:
  // Keeps a reference to the space.
  GridWalk(const Space& space, std::uint64_t points);

  [[nodiscard]] bool done() const { return done_; }
  // The current combination. Meaningless once done().
  [[nodiscard]] const Point& point() const { return point_; }
  void advance();
  void restart();

 private:
  [[nodiscard]] double coordinate(std::size_t index) const;
  void rewind_from(std::size_t depth);

  const Space* space_;
  std::uint64_t points_;
  std::vector<std::uint64_t> digits_;
  Point point_;
  bool done_ = false;
};

}  // namespace trimtab
