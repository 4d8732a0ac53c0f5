#include "data/row_store.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <type_traits>

namespace trimtab::data {
namespace {

constexpr std::size_t kTileBytes = 8192;
constexpr std::size_t kMostTileRows = 128;
constexpr std::size_t kCacheLine = 64;

// With a constant width, a copy is one instruction.
template <typename Copy>
void with_width(std::size_t width, Copy copy) {
  switch (width) {
    case 1: return copy(std::integral_constant<std::size_t, 1>());
    case 2: return copy(std::integral_constant<std::size_t, 2>());
    case 4: return copy(std::integral_constant<std::size_t, 4>());
    case 8: return copy(std::integral_constant<std::size_t, 8>());
    default: return copy(width);
  }
}

}  // namespace

RowStore::RowStore(std::span<std::byte> memory, std::vector<std::size_t> widths)
    : memory_(memory),
      widths_(std::move(widths)),
      row_bytes_(std::reduce(widths_.begin(), widths_.end())),
      tile_rows_(std::clamp<std::size_t>(kTileBytes / (row_bytes_ + 1), 16, kMostTileRows)) {}

void RowStore::check(std::size_t end_row, std::size_t rows, std::span<const Column> columns) const {
  const auto fits = [rows](const Column& column, std::size_t width) { return column.size() == rows * width; };
  if (end_row * row_bytes_ > memory_.size() || !std::ranges::equal(columns, widths_, fits)) {
    throw std::out_of_range("the rows do not fit their window");
  }
}

void RowStore::put(std::size_t first_row, std::size_t rows, std::span<const Column> columns) const {
  check(first_row + rows, rows, columns);
  const std::size_t stride = row_bytes_;
  for (std::size_t tile = 0; tile < rows; tile += tile_rows_) {
    const std::size_t count = std::min(tile_rows_, rows - tile);
    std::byte* field = memory_.data() + ((first_row + tile) * stride);
    for (std::size_t column = 0; column < columns.size(); field += widths_[column++]) {
      with_width(widths_[column], [=, values = columns[column].data()](auto width) {
        const std::byte* const from = values + (tile * width);
        // The hardware follows only a few streams, and each column is one.
        for (std::size_t ahead = 0; ahead < std::min(count * width, kTileBytes) && tile + (2 * count) <= rows;
             ahead += kCacheLine) {
          __builtin_prefetch(from + (count * width) + ahead);
        }
#pragma GCC unroll 8
        for (std::size_t row = 0; row < count; ++row) std::memcpy(field + (row * stride), from + (row * width), width);
      });
    }
  }
}

void RowStore::get(std::span<const std::uint32_t> rows, std::span<const Column> columns) const {
  check(rows.empty() ? 0 : std::size_t{std::ranges::max(rows)} + 1, rows.size(), columns);
  std::array<const std::byte*, kMostTileRows> starts{};
  for (std::size_t tile = 0; tile < rows.size(); tile += tile_rows_) {
    const std::size_t count = std::min(tile_rows_, rows.size() - tile);
    for (std::size_t row = 0; row < count; ++row) {
      starts[row] = memory_.data() + (rows[tile + row] * row_bytes_);
      const std::byte* const next = memory_.data() + (rows[std::min(tile + count + row, rows.size() - 1)] * row_bytes_);
      for (std::size_t at = 0; at < std::min<std::size_t>(row_bytes_, 512); at += kCacheLine)
        __builtin_prefetch(next + at);
      __builtin_prefetch(next + row_bytes_);
    }
    std::size_t field = 0;
    for (std::size_t column = 0; column < columns.size(); field += widths_[column++]) {
      with_width(widths_[column], [&starts, field, count, tile, values = columns[column].data()](auto width) {
        std::byte* const to = values + (tile * width);
#pragma GCC unroll 8
        for (std::size_t row = 0; row < count; ++row) std::memcpy(to + (row * width), starts[row] + field, width);
      });
    }
  }
}

}  // namespace trimtab::data
