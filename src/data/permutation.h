#pragma once
#include <array>
#include <cstdint>

namespace trimtab::data {

// Joins a seed with a further number, such as an epoch. Saved loader positions depend on its exact values.
std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t part);

// A seeded shuffle of 0 to size - 1 that needs no table. Saved loader positions depend on its exact values.
class Permutation {
 public:
  // Leaves every number where it is.
  Permutation() = default;
  Permutation(std::int64_t size, std::uint64_t seed);

  [[nodiscard]] std::int64_t forward(std::int64_t number) const;
  [[nodiscard]] std::int64_t backward(std::int64_t number) const;

 private:
  // A Feistel network on a grid of highs_ by 2^low_bits_ cells, applied again while the result is past the size.
  std::uint64_t size_ = 0;
  std::uint64_t highs_ = 0;
  unsigned low_bits_ = 0;
  unsigned rounds_ = 0;
  std::array<std::uint64_t, 24> keys_{};
};

}  // namespace trimtab::data
