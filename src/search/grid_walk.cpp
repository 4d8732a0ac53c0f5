#include "search/grid_walk.h"

#include <cmath>

namespace trimtab {

GridWalk::GridWalk(const Space& space, std::uint64_t points)
    : space_(&space), points_(points), digits_(space.size()), point_(space.size()) {
  restart();
}

void GridWalk::restart() {
  done_ = false;
  rewind_from(0);
}

double GridWalk::coordinate(std::size_t index) const {
  const Parameter& parameter = (*space_)[index];
  if (parameter.count()) return parameter.nth(digits_[index]);
  const auto digit = static_cast<double>(digits_[index]);
  const auto points = static_cast<double>(points_);
  const bool has_ends = parameter.kind != Parameter::Kind::kNormal && points_ > 1;
  const double value = parameter.from_unit(has_ends ? digit / (points - 1) : (digit + 0.5) / points);
  // Twelve digits, so that a grid on a log scale gives 0.001 and not 0.0010000000000000002.
  const double scale = std::pow(10.0, 11 - std::floor(std::log10(std::abs(value))));
  const bool is_end = has_ends && (digits_[index] == 0 || digits_[index] + 1 == points_);
  return is_end || !std::isnormal(scale) ? value : parameter.snap(std::round(value * scale) / scale);
}

void GridWalk::rewind_from(std::size_t depth) {
  for (; depth < space_->size(); ++depth) {
    const std::size_t index = space_->parents_first()[depth];
    digits_[index] = 0;
    point_[index] = space_->is_active(index, point_) ? coordinate(index) : NAN;
  }
}

void GridWalk::advance() {
  for (std::size_t depth = space_->size(); depth > 0; --depth) {
    const std::size_t index = space_->parents_first()[depth - 1];
    if (std::isnan(point_[index]) || digits_[index] + 1 >= (*space_)[index].count().value_or(points_)) continue;
    ++digits_[index];
    point_[index] = coordinate(index);
    rewind_from(depth);
    return;
  }
  done_ = true;
}

}  // namespace trimtab
