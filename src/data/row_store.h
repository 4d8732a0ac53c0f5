#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace trimtab::data {

// Keeps a window's fixed-size columns row by row, so that fetching a shuffled row misses the cache once and not once
// for each column. It borrows its memory. Calls that touch different rows may come from different threads, and all
// throw std::out_of_range rather than pass the end of a buffer.
class RowStore {
 public:
  using Column = std::span<std::byte>;

  // `widths` are the bytes of each column in one row.
  RowStore(std::span<std::byte> memory, std::vector<std::size_t> widths);

  void put(std::size_t first_row, std::size_t rows, std::span<const Column> columns) const;
  void get(std::span<const std::uint32_t> rows, std::span<const Column> columns) const;

 private:
  void check(std::size_t end_row, std::size_t rows, std::span<const Column> columns) const;

  std::span<std::byte> memory_;
  std::vector<std::size_t> widths_;
  std::size_t row_bytes_;
  std::size_t tile_rows_;  // as many as stay in the first-level cache while each column goes over them
};

}  // namespace trimtab::data
