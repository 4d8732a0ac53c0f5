#include "data/epoch_plan.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace trimtab::data {
namespace {

// Keeps a position within a window to 32 bits.
constexpr std::int64_t kMostWindowRows = std::int64_t{1} << 31;

// Walks through the rows of an epoch's blocks in their shuffled order, and wraps around at the end.
class BlockWalk {
 public:
  BlockWalk(std::span<const Block> blocks, const Permutation& order) : blocks_(blocks), order_(order) {}

  template <typename Visit>
  void advance(std::int64_t rows, Visit visit) {
    while (rows > 0) {
      const std::int64_t block = block_at(place_);
      const std::int64_t left = blocks_[static_cast<std::size_t>(block)].rows - offset_;
      const std::int64_t taken = std::min(rows, left);
      if (taken > 0) visit(Piece{block, offset_, taken});
      rows -= taken;
      offset_ = taken < left ? offset_ + taken : 0;
      if (taken == left && ++place_ == std::ssize(blocks_)) place_ = 0;
    }
  }

 private:
  // Permutes many block numbers at once, so that those blocks can be prefetched together.
  std::int64_t block_at(std::int64_t place) {
    constexpr std::int64_t kRun = 256;
    if (place < run_start_ || place >= run_start_ + std::ssize(run_)) {
      run_start_ = place;
      run_.resize(static_cast<std::size_t>(std::min(kRun, std::ssize(blocks_) - place)));
      order_.forward(place, run_);
      for (const std::int64_t block : run_) __builtin_prefetch(&blocks_[static_cast<std::size_t>(block)]);
    }
    return run_[static_cast<std::size_t>(place - run_start_)];
  }

  std::span<const Block> blocks_;
  Permutation order_;
  std::int64_t place_ = 0;
  std::int64_t offset_ = 0;
  std::int64_t run_start_ = 0;
  std::vector<std::int64_t> run_;
};

}  // namespace

EpochPlan::EpochPlan(std::span<const Block> blocks, const Division& division, std::int64_t rank, const Order& order)
    : order_(order),
      seed_(derive_seed(order.seed, static_cast<std::uint64_t>(order.epoch))),
      batch_size_(division.batch_size()) {
  if (rank < 0 || rank >= division.workers()) {
    throw std::invalid_argument("the rank must be from 0 to " + std::to_string(division.workers() - 1) + " (found " +
                                std::to_string(rank) + ")");
  }
  // The start is random too. With few blocks, a worker would otherwise get, or drop, the same rows in every epoch.
  const bool rotates = order.shuffle && (division.workers() > 1 || division.dropped() > 0);
  const auto origin =
      static_cast<std::int64_t>(rotates ? derive_seed(seed_, 0) % static_cast<std::uint64_t>(division.rows()) : 0);

  BlockWalk walk(blocks, order.shuffle ? Permutation(std::ssize(blocks), derive_seed(seed_, 1)) : Permutation());
  walk.advance((origin + division.rows_before(rank)) % division.rows(), [](const Piece& /*skipped*/) {});
  for (const bool is_padding : {false, true}) {
    walk.advance(is_padding ? division.padding_of(rank) : division.rows_of(rank),
                 [&](const Piece& piece) { add(piece, blocks[static_cast<std::size_t>(piece.block)], is_padding); });
  }
  seed_ = derive_seed(seed_, 2 + static_cast<std::uint64_t>(rank));
}

void EpochPlan::add(const Piece& piece, const Block& block, bool is_padding) {
  if (piece.rows > kMostWindowRows)
    throw std::invalid_argument("a block has more than 2^31 rows: write smaller row groups");
  const double bytes =
      static_cast<double>(block.bytes) * static_cast<double>(piece.rows) / static_cast<double>(block.rows);
  const bool fits = !windows_.empty() && windows_.back().is_padding == is_padding &&
                    last_window_bytes_ + bytes <= static_cast<double>(order_.window_bytes) &&
                    windows_.back().rows + piece.rows <= kMostWindowRows;
  if (!fits) {
    windows_.push_back(
        {.start = windows_.empty() ? 0 : windows_.back().start + windows_.back().rows, .is_padding = is_padding});
    last_window_bytes_ = 0;
  }
  windows_.back().pieces.push_back(piece);
  windows_.back().rows += piece.rows;
  last_window_bytes_ += bytes;
}

Permutation EpochPlan::shuffle_of(std::size_t window) const {
  return order_.shuffle ? Permutation(windows_.at(window).rows, derive_seed(seed_, window)) : Permutation();
}

std::vector<Piece> EpochPlan::batch(std::int64_t step) const {
  std::vector<Piece> rows;
  const std::int64_t begin = step * batch_size_;
  const std::int64_t end = begin + batch_size_;
  auto window =
      std::ranges::partition_point(windows_, [begin](const Window& each) { return each.start + each.rows <= begin; });
  for (; window != windows_.end() && window->start < end; ++window) {
    std::vector<std::int64_t> starts = {0};
    for (const Piece& piece : window->pieces) starts.push_back(starts.back() + piece.rows);
    const Permutation shuffle = shuffle_of(static_cast<std::size_t>(window - windows_.begin()));
    for (std::int64_t at = std::max(begin, window->start); at < std::min(end, window->start + window->rows); ++at) {
      const std::int64_t row = shuffle.backward(at - window->start);
      const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts, row) - starts.begin() - 1);
      rows.push_back({window->pieces[index].block, window->pieces[index].first + row - starts[index], 1});
    }
  }
  return rows;
}

}  // namespace trimtab::data
