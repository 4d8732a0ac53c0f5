#pragma once
#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/objective.h"

namespace trimtab::schedule {

// Ordered best first: NaN comes last, and of equal losses the earlier trial comes first.
struct Standing {
  double loss = 0;
  TrialId trial = 0;

  friend bool operator<(const Standing& left, const Standing& right) {
    if (ranks_before(left.loss, right.loss)) return true;
    return !ranks_before(right.loss, left.loss) && left.trial < right.trial;
  }
};

// A sorted set that also answers by position. It is kept in blocks, so that no call moves more than one of them.
class Ranking {
 public:
  void insert(Standing standing);
  // It must be there.
  void erase(Standing standing);

  [[nodiscard]] std::int64_t size() const { return size_; }
  // Counted from 0, and below size().
  [[nodiscard]] Standing at(std::int64_t position) const;
  // How many come before it.
  [[nodiscard]] std::int64_t position_of(Standing standing) const;
  // How many have a loss that is strictly better.
  [[nodiscard]] std::int64_t better_than(double loss) const { return position_of({.loss = loss, .trial = -1}); }

 private:
  // The first block that ends at or after it, or else the last.
  [[nodiscard]] std::size_t block_for(Standing standing) const;

  std::vector<std::vector<Standing>> blocks_;  // none is empty
  std::int64_t size_ = 0;
};

}  // namespace trimtab::schedule
