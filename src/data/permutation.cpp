#include "data/permutation.h"

#include <bit>

namespace trimtab::data {
namespace {

// 32 well-mixed bits.
std::uint64_t scramble(std::uint64_t half, std::uint64_t key) {
  std::uint64_t bits = (half ^ key) * 0x9e3779b97f4a7c15U;
  bits ^= bits >> 32U;
  return (bits * 0xd6e8feb86659fd93U) >> 32U;
}

}  // namespace

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t part) {
  const std::uint64_t joined = (scramble(seed, 1) << 32U | scramble(seed, 2)) + part;
  return scramble(joined, 3) << 32U | scramble(joined, 4);
}

Permutation::Permutation(std::int64_t size, std::uint64_t seed) : size_(static_cast<std::uint64_t>(size)) {
  if (size < 2) return;
  low_bits_ = static_cast<unsigned>(std::bit_width(size_)) / 2;
  highs_ = ((size_ - 1) >> low_bits_) + 1;
  // A small grid gives each round little to choose from.
  rounds_ = size < 4096 ? keys_.size() : 6;
  for (unsigned round = 0; round < rounds_; ++round) keys_[round] = derive_seed(seed, round);
}

std::int64_t Permutation::forward(std::int64_t number) const {
  if (rounds_ == 0) return number;
  const std::uint64_t mask = (std::uint64_t{1} << low_bits_) - 1;
  auto cell = static_cast<std::uint64_t>(number);
  do {
    std::uint64_t high = cell >> low_bits_;
    std::uint64_t low = cell & mask;
    for (unsigned round = 0; round < rounds_; round += 2) {
      high += (scramble(low, keys_[round]) * highs_) >> 32U;
      high -= high >= highs_ ? highs_ : 0;
      low = (low + scramble(high, keys_[round + 1])) & mask;
    }
    cell = high << low_bits_ | low;
  } while (cell >= size_);
  return static_cast<std::int64_t>(cell);
}

std::int64_t Permutation::backward(std::int64_t number) const {
  if (rounds_ == 0) return number;
  const std::uint64_t mask = (std::uint64_t{1} << low_bits_) - 1;
  auto cell = static_cast<std::uint64_t>(number);
  do {
    std::uint64_t high = cell >> low_bits_;
    std::uint64_t low = cell & mask;
    for (unsigned round = rounds_; round > 0; round -= 2) {
      low = (low - scramble(high, keys_[round - 1])) & mask;
      high += highs_ - ((scramble(low, keys_[round - 2]) * highs_) >> 32U);
      high -= high >= highs_ ? highs_ : 0;
    }
    cell = high << low_bits_ | low;
  } while (cell >= size_);
  return static_cast<std::int64_t>(cell);
}

}  // namespace trimtab::data
