#pragma once
#include <array>
#include <cstdint>
#include <span>

namespace trimtab::data {

// Joins a seed with a further number, such as an epoch. Saved loader positions depend on its exact values.
std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t part);

// A seeded shuffle of 0 to size - 1 that needs no table: a Feistel network with cycle walking (Black and Rogaway 2002).
// Saved loader positions depend on its exact values.
class Permutation {
 public:
  // The identity.
  Permutation() = default;
  Permutation(std::int64_t size, std::uint64_t seed);

  [[nodiscard]] std::int64_t forward(std::int64_t number) const;
  [[nodiscard]] std::int64_t backward(std::int64_t number) const;
  // The same for a run of numbers from `first` on, several times as fast.
  void forward(std::int64_t first, std::span<std::int64_t> images) const;
  void backward(std::int64_t first, std::span<std::uint32_t> images) const;

 private:
  // One pass through the network. Several cells are processed together so that their multiplications overlap.
  template <bool kForward, std::size_t kCells>
  void pass(std::array<std::uint64_t, kCells>& cells) const;
  template <bool kForward>
  [[nodiscard]] std::int64_t walk(std::uint64_t cell) const;
  template <bool kForward, typename Image>
  void walk_run(std::int64_t first, std::span<Image> images) const;

  // The network permutes a grid of highs_ by 2^low_bits_ cells, and is applied again while the result is past the size.
  std::uint64_t size_ = 0;
  std::uint64_t highs_ = 0;
  unsigned low_bits_ = 0;
  unsigned rounds_ = 0;
  std::array<std::uint64_t, 24> keys_{};
};

}  // namespace trimtab::data
