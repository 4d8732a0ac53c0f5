#pragma once
// Which rows make which batch, by arithmetic alone.
//
// An epoch lays the dataset's blocks end to end, in a seeded order, and gives each worker one stretch of that line.
// The stretch is cut into windows, and each window's rows are shuffled. The result is the worker's sequence, whose
// positions from step * batch_size on are that step's batch.
#include <cstdint>
#include <span>
#include <vector>

#include "data/division.h"
#include "data/permutation.h"

namespace trimtab::data {

// Rows that are read together, such as a Parquet row group. It may be empty.
struct Block {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;  // in memory
};

// The settings that decide the order of an epoch's rows.
struct Order {
  bool shuffle = true;
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  std::int64_t window_bytes = 0;  // the most bytes shuffled together; a window has at least one piece, however large
};

// Consecutive rows of one block.
struct Piece {
  std::int64_t block = 0;
  std::int64_t first = 0;  // within the block
  std::int64_t rows = 0;
};

// The pieces that are held in memory and shuffled together.
struct Window {
  std::int64_t start = 0;  // the position of its first row in the worker's sequence
  std::int64_t rows = 0;
  std::vector<Piece> pieces;
  bool is_padding = false;  // its rows are repeats; only a worker's last window can be
};

// One worker's part in one epoch. Its size grows with the number of blocks, never with the number of rows.
class EpochPlan {
 public:
  // `division` divides the rows of `blocks`. Throws std::invalid_argument for a rank that it does not have.
  EpochPlan(std::span<const Block> blocks, const Division& division, std::int64_t rank, const Order& order);

  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }
  // Maps each row of the window, counted along its pieces, to its shuffled position within the window.
  [[nodiscard]] Permutation shuffle_of(std::size_t window) const;
  // The batch's rows in order, each as a piece of one row.
  [[nodiscard]] std::vector<Piece> batch(std::int64_t step) const;

 private:
  void add(const Piece& piece, const Block& block, bool is_padding);

  Order order_;
  std::uint64_t seed_;
  std::int64_t batch_size_;
  std::vector<Window> windows_;
  double last_window_bytes_ = 0;
};

}  // namespace trimtab::data
