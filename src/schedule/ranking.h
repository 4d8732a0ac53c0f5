#pragma once
#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/objective.h"

namespace trimtab::schedule {

// A trial's loss, ordered best first: NaN comes last, and of equal losses the earlier trial comes first.
struct TrialScore {
  double loss = 0;
  TrialId trial = 0;

  friend bool operator<(const TrialScore& left, const TrialScore& right) {
    if (ranks_before(left.loss, right.loss)) return true;
    return !ranks_before(right.loss, left.loss) && left.trial < right.trial;
  }
};

// A sorted set of scores that can also be indexed by position. It is stored in blocks, so an insertion is cheap.
class Ranking {
 public:
  void insert(TrialScore entry);
  // The score must be in the ranking.
  void erase(TrialScore entry);

  [[nodiscard]] std::int64_t size() const { return size_; }
  // `position` counts from 0, and is below size().
  [[nodiscard]] TrialScore at(std::int64_t position) const;
  // How many scores come before this one.
  [[nodiscard]] std::int64_t position_of(TrialScore entry) const;
  // How many scores have a strictly better loss.
  [[nodiscard]] std::int64_t better_than(double loss) const { return position_of({.loss = loss, .trial = -1}); }

 private:
  // The first block that ends at or after the score, or else the last block.
  [[nodiscard]] std::size_t block_for(TrialScore entry) const;

  std::vector<std::vector<TrialScore>> blocks_;  // no block is empty
  std::int64_t size_ = 0;
};

}  // namespace trimtab::schedule
