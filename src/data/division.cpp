#include "data/division.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace trimtab::data {

Division::Division(std::int64_t rows, std::int64_t batch_size, std::int64_t workers, Remainder remainder)
    : rows_(rows), batch_size_(batch_size), workers_(workers), remainder_(remainder) {
  using std::to_string;
  std::int64_t per_step = 0;
  if (batch_size < 1 || workers < 1 || __builtin_mul_overflow(batch_size, workers, &per_step)) {
    throw std::invalid_argument(
        "the batch size and the number of workers must be at least 1, and of a sane size (found " +
        to_string(batch_size) + " and " + to_string(workers) + ")");
  }
  if (rows < 1) throw std::invalid_argument("the dataset has no rows");

  const std::int64_t left = rows % per_step;
  used_ = remainder == Remainder::kDrop ? rows - left : rows;
  steps_ = (rows / per_step) + (used_ % per_step > 0 ? 1 : 0);
  const std::string sizes = to_string(rows) + " rows in batches of " + to_string(batch_size) +
                            (workers > 1 ? " on " + to_string(workers) + " workers" : "");
  if (steps_ == 0) {
    throw std::invalid_argument(
        sizes + " fill no step, so all would be dropped: use a smaller batch size, or the remainder 'exact' or 'pad'");
  }
  if (remainder == Remainder::kExact && left > 0 && left < workers) {
    throw std::invalid_argument(sizes + " leave " + to_string(left) +
                                " for the last step, so a worker would have none: use " +
                                (steps_ > 1 ? "another batch size, or the remainder 'pad' or 'drop'"
                                            : "fewer workers, or the remainder 'pad'"));
  }
}

std::int64_t Division::rows_before(std::int64_t rank) const {
  return (used_ / workers_ * rank) + std::min(rank, used_ % workers_);
}

std::int64_t Division::padding_of(std::int64_t rank) const {
  return remainder_ == Remainder::kPad ? (steps_ * batch_size_) - rows_of(rank) : 0;
}

}  // namespace trimtab::data
