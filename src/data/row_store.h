#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace trimtab::data {

// Keeps a window's fixed-size columns row by row, so that fetching a shuffled row misses the cache once and not once
// for each column. The memory is borrowed. Threads may work on different rows at the same time. Every call throws
// std::out_of_range rather than pass the end of a buffer.
class RowStore {
 public:
  using Column = std::span<std::byte>;

  // `widths` are the bytes of each column in one row.
  RowStore(std::span<std::byte> memory, std::vector<std::size_t> widths);

  void put(std::size_t first_row, std::size_t rows, std::span<const Column> columns) const;
  void get(std::span<const std::uint32_t> rows, std::span<const Column> columns) const;

 private:
  // Columns that lie side by side in a row and are copied together: one, or as many of one width as fill a vector.
  struct Band {
    std::size_t first = 0;  // an index into `order_`
    std::size_t count = 0;
    std::size_t width = 0;
    std::size_t offset = 0;  // within a row
  };

  // Checks the buffers' sizes, and returns each column's address in the order in which columns lie in a row.
  [[nodiscard]] std::vector<std::byte*> checked(std::size_t end_row, std::size_t rows,
                                                std::span<const Column> columns) const;
  template <bool kIntoRows, typename RowAt>
  void copy(std::size_t rows, RowAt row_at, const std::vector<std::byte*>& columns) const;

  std::span<std::byte> memory_;
  std::vector<std::size_t> widths_;
  std::vector<std::size_t> order_;
  std::vector<Band> bands_;
  std::size_t row_bytes_ = 0;
};

}  // namespace trimtab::data
