#include "data/row_store.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <type_traits>

namespace trimtab::data {
namespace {

// Rows are copied a tile at a time, so that each column gets whole cache lines.
constexpr std::size_t kTileRows = 128;
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kVectorBytes = 16;
using Tile = std::array<std::byte*, kTileRows>;
using Words [[gnu::vector_size(kVectorBytes)]] = std::uint32_t;

// Prefetches into the second-level cache, which can wait for far more lines at once than the first.
void prefetch(const std::byte* line) { __builtin_prefetch(line, 0, 2); }

// Transposes a square of values whose lines are vectors.
void transpose(std::array<Words, 2>& lines) {
  lines = {__builtin_shufflevector(lines[0], lines[1], 0, 1, 4, 5),
           __builtin_shufflevector(lines[0], lines[1], 2, 3, 6, 7)};
}

void transpose(std::array<Words, 4>& lines) {
  const auto zip = [](Words one, Words other) {
    return std::array{__builtin_shufflevector(one, other, 0, 4, 1, 5), __builtin_shufflevector(one, other, 2, 6, 3, 7)};
  };
  const auto even = zip(lines[0], lines[2]);
  const auto odd = zip(lines[1], lines[3]);
  const auto low = zip(even[0], odd[0]);
  const auto high = zip(even[1], odd[1]);
  lines = {low[0], low[1], high[0], high[1]};
}

// Copies a whole tile of as many columns as fill a vector. `at` counts the rows before the tile.
template <bool kIntoRows, std::size_t kColumns>
void copy_squares(const Tile& tile, std::size_t offset, std::byte* const* columns, std::size_t at) {
  constexpr std::size_t kWidth = kVectorBytes / kColumns;
  std::array<std::byte*, kColumns> values{};
#pragma GCC unroll 4
  for (std::size_t line = 0; line < kColumns; ++line) values[line] = columns[line] + (at * kWidth);
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kTileRows; row += kColumns) {
    const auto place = [&](bool in_rows, std::size_t line) {
      return in_rows ? tile[row + line] + offset : values[line] + (row * kWidth);
    };
    std::array<Words, kColumns> lines{};
#pragma GCC unroll 4
    for (std::size_t line = 0; line < kColumns; ++line)
      std::memcpy(&lines[line], place(!kIntoRows, line), kVectorBytes);
    transpose(lines);
#pragma GCC unroll 4
    for (std::size_t line = 0; line < kColumns; ++line) std::memcpy(place(kIntoRows, line), &lines[line], kVectorBytes);
  }
}

template <bool kIntoRows>
void copy_values(std::span<std::byte* const> rows, std::size_t offset, std::byte* values, std::size_t width) {
  // With a constant width, a copy is one instruction.
  const auto copy = [=](auto bytes) {
    std::byte* value = values;
    for (std::byte* const row : rows) {
      kIntoRows ? std::memcpy(row + offset, value, bytes) : std::memcpy(value, row + offset, bytes);
      value += bytes;
    }
  };
  switch (width) {
    case 0: return;  // such a column may have no address
    case 1: return copy(std::integral_constant<std::size_t, 1>());
    case 2: return copy(std::integral_constant<std::size_t, 2>());
    case 4: return copy(std::integral_constant<std::size_t, 4>());
    case 8: return copy(std::integral_constant<std::size_t, 8>());
    default: return copy(width);
  }
}

}  // namespace

RowStore::RowStore(std::span<std::byte> memory, std::vector<std::size_t> widths)
    : memory_(memory), widths_(std::move(widths)), order_(widths_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, std::greater(), [this](std::size_t column) { return widths_[column]; });
  for (std::size_t first = 0; first < order_.size(); first += bands_.back().count) {
    const std::size_t width = widths_[order_[first]];
    const std::size_t full = width == 4 || width == 8 ? kVectorBytes / width : 1;
    const bool is_full = first + full <= order_.size() && widths_[order_[first + full - 1]] == width;
    bands_.push_back({first, is_full ? full : 1, width, row_bytes_});
    row_bytes_ += bands_.back().count * width;
  }
}

std::vector<std::byte*> RowStore::checked(std::size_t end_row, std::size_t rows,
                                          std::span<const Column> columns) const {
  const auto fits = [rows](const Column& column, std::size_t width) { return column.size() == rows * width; };
  if (end_row * row_bytes_ > memory_.size() || !std::ranges::equal(columns, widths_, fits)) {
    throw std::out_of_range("the rows do not fit their window");
  }
  std::vector<std::byte*> starts;
  starts.reserve(order_.size());
  for (const std::size_t column : order_) starts.push_back(columns[column].data());
  return starts;
}

// Waiting for memory would take most of the time, so each band prefetches its share of the next tile. Prefetching the
// whole tile at once would stall too.
template <bool kIntoRows, typename RowAt>
void RowStore::copy(std::size_t rows, RowAt row_at, const std::vector<std::byte*>& columns) const {
  constexpr std::size_t kMostPrefetchedBytes = 1024;
  if (bands_.empty()) return;
  const std::size_t prefetched_bytes = std::min(row_bytes_, kMostPrefetchedBytes);
  const std::size_t share = (kTileRows + bands_.size() - 1) / bands_.size();
  Tile tile{};
  for (std::size_t at = 0; at < rows; at += kTileRows) {
    const std::size_t count = std::min(kTileRows, rows - at);
    for (std::size_t row = 0; row < count; ++row) tile[row] = row_at(at + row);
    std::size_t next = at + kTileRows;
    const std::size_t last = std::min(rows, next + kTileRows);
    for (const Band& band : bands_) {
      for (const std::size_t end = std::min(last, next + share); next < end; ++next) {
        const std::byte* const row = row_at(next);
        for (std::size_t byte = 0; byte < prefetched_bytes; byte += kCacheLine) prefetch(row + byte);
        prefetch(row + prefetched_bytes);
      }
      std::byte* const* const first = &columns[band.first];
      if (band.width <= 8 && at + (2 * kTileRows) <= rows) {
        for (std::size_t column = 0; column < band.count; ++column) {
          for (std::size_t byte = 0; byte < kTileRows * band.width; byte += kCacheLine)
            prefetch(first[column] + ((at + kTileRows) * band.width) + byte);
        }
      }
      if (count == kTileRows && band.count == 4) {
        copy_squares<kIntoRows, 4>(tile, band.offset, first, at);
      } else if (count == kTileRows && band.count == 2) {
        copy_squares<kIntoRows, 2>(tile, band.offset, first, at);
      } else {
        for (std::size_t column = 0; column < band.count; ++column) {
          copy_values<kIntoRows>({tile.data(), count}, band.offset + (column * band.width),
                                 first[column] + (at * band.width), band.width);
        }
      }
    }
  }
}

void RowStore::put(std::size_t first_row, std::size_t rows, std::span<const Column> columns) const {
  const auto row_at = [start = memory_.data(), stride = row_bytes_, first_row](std::size_t at) {
    return start + ((first_row + at) * stride);
  };
  copy<true>(rows, row_at, checked(first_row + rows, rows, columns));
}

void RowStore::get(std::span<const std::uint32_t> rows, std::span<const Column> columns) const {
  const auto row_at = [start = memory_.data(), stride = row_bytes_, rows](std::size_t at) {
    return start + (rows[at] * stride);
  };
  copy<false>(rows.size(), row_at,
              checked(rows.empty() ? 0 : std::size_t{std::ranges::max(rows)} + 1, rows.size(), columns));
}

}  // namespace trimtab::data
