#pragma once
#include <cstdint>

namespace trimtab::data {

// What happens to the last rows of an epoch, which do not fill a batch on every worker.
enum class Remainder : std::uint8_t {
  kExact,  // they are spread over the workers, as one short batch each
  kPad,    // the same, but each batch is filled up with repeated rows
  kDrop,
};

// How many rows and steps each worker gets in an epoch. It does not depend on files, windows or shuffling.
class Division {
 public:
  // Throws std::invalid_argument, with a way out, when the workers could not all take the same steps.
  Division(std::int64_t rows, std::int64_t batch_size, std::int64_t workers, Remainder remainder);

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t batch_size() const { return batch_size_; }
  [[nodiscard]] std::int64_t workers() const { return workers_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] std::int64_t dropped() const { return rows_ - used_; }

  // How many rows all lower ranks have together, and how many this rank has. Neither counts padding.
  [[nodiscard]] std::int64_t rows_before(std::int64_t rank) const;
  [[nodiscard]] std::int64_t rows_of(std::int64_t rank) const { return rows_before(rank + 1) - rows_before(rank); }
  [[nodiscard]] std::int64_t padding_of(std::int64_t rank) const;

 private:
  std::int64_t rows_;
  std::int64_t batch_size_;
  std::int64_t workers_;
  Remainder remainder_;
  std::int64_t steps_ = 0;
  std::int64_t used_ = 0;
};

}  // namespace trimtab::data
