#include "data/permutation.h"

#include <algorithm>
#include <bit>
#include <numeric>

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
  // A small grid needs more rounds to be mixed well.
  rounds_ = size < 4096 ? keys_.size() : 6;
  for (unsigned round = 0; round < rounds_; ++round) keys_[round] = derive_seed(seed, round);
}

template <bool kForward, std::size_t kCells>
void Permutation::pass(std::array<std::uint64_t, kCells>& cells) const {
  const std::uint64_t mask = (std::uint64_t{1} << low_bits_) - 1;
  const auto wrapped = [this](std::uint64_t high) { return std::min(high, high - highs_); };
  std::array<std::uint64_t, kCells> highs{};
  std::array<std::uint64_t, kCells> lows{};
  for (std::size_t at = 0; at < kCells; ++at) {
    highs[at] = cells[at] >> low_bits_;
    lows[at] = cells[at] & mask;
  }
  for (unsigned done = 0; done < rounds_; done += 2) {
    const unsigned round = kForward ? done : rounds_ - done - 2;
    const auto mix_lows = [&, key = keys_[round + 1]] {
      for (std::size_t at = 0; at < kCells; ++at) {
        const std::uint64_t shift = scramble(highs[at], key);
        lows[at] = (kForward ? lows[at] + shift : lows[at] - shift) & mask;
      }
    };
    if (!kForward) mix_lows();
    for (std::size_t at = 0; at < kCells; ++at) {
      const std::uint64_t shift = (scramble(lows[at], keys_[round]) * highs_) >> 32U;
      highs[at] = wrapped(highs[at] + (kForward ? shift : highs_ - shift));
    }
    if (kForward) mix_lows();
  }
  for (std::size_t at = 0; at < kCells; ++at) cells[at] = highs[at] << low_bits_ | lows[at];
}

template <bool kForward>
std::int64_t Permutation::walk(std::uint64_t cell) const {
  std::array cells{cell};
  do {
    pass<kForward>(cells);
  } while (rounds_ > 0 && cells[0] >= size_);
  return static_cast<std::int64_t>(cells[0]);
}

template <bool kForward, typename Image>
void Permutation::walk_run(std::int64_t first, std::span<Image> images) const {
  std::array<std::uint64_t, 32> cells{};
  for (std::size_t done = 0; done < images.size(); done += cells.size()) {
    std::iota(cells.begin(), cells.end(), static_cast<std::uint64_t>(first) + done);
    pass<kForward>(cells);
    for (std::size_t at = 0; at < std::min(cells.size(), images.size() - done); ++at) {
      images[done + at] =
          cells[at] < size_ ? static_cast<Image>(cells[at]) : static_cast<Image>(walk<kForward>(cells[at]));
    }
  }
}

std::int64_t Permutation::forward(std::int64_t number) const { return walk<true>(static_cast<std::uint64_t>(number)); }
std::int64_t Permutation::backward(std::int64_t number) const {
  return walk<false>(static_cast<std::uint64_t>(number));
}
void Permutation::forward(std::int64_t first, std::span<std::int64_t> images) const { walk_run<true>(first, images); }
void Permutation::backward(std::int64_t first, std::span<std::uint32_t> images) const {
  walk_run<false>(first, images);
}

}  // namespace trimtab::data
