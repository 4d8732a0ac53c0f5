#pragma once
#include <algorithm>
#include <bit>
#include <cstddef>
#include <optional>

namespace trimtab {

// With many trials pending, the latest form a batch whose suggestions share one model and one search. Returns how many
// pending trials come before the batch (at least half), or nullopt when there are too few for a batch. The answer
// depends on the count alone, so a rebuilt searcher finds the same batch.
inline std::optional<std::size_t> batch_start(std::size_t in_flight) {
  constexpr std::size_t kLeastInFlight = 16;
  constexpr std::size_t kLargestBatch = 128;
  if (in_flight < kLeastInFlight) return std::nullopt;
  return in_flight - (in_flight % std::min(std::bit_floor(in_flight), kLargestBatch));
}

}  // namespace trimtab
