#include "search/grid_walk.h"

#include <algorithm>
#include <cmath>

#include "core/region.h"

namespace trimtab {

GridWalk::GridWalk(const Space& space, std::uint64_t points)
    : space_(&space), points_(points), digits_(space.size()), point_(space.size()) {
  restart();
}

void GridWalk::restart() {
  done_ = false;
  std::ranges::fill(point_, NAN);
  walk_on(0, false);
}

double GridWalk::coordinate(std::size_t index, std::uint64_t digit) const {
  const Parameter& parameter = (*space_)[index];
  if (parameter.count()) return parameter.nth(digit);
  const auto place = static_cast<double>(digit);
  const auto points = static_cast<double>(points_);
  if (const Space::Shares* shares = space_->shares_with(index))
    return points_ > 1 ? place / (points - 1) : 1 / static_cast<double>(shares->count);
  const bool has_ends = parameter.kind != Parameter::Kind::kNormal && points_ > 1;
  const double value = parameter.from_unit(has_ends ? place / (points - 1) : (place + 0.5) / points);
  // Twelve digits, so that a grid on a log scale gives 0.001 and not 0.0010000000000000002.
  const double scale = std::pow(10.0, 11 - std::floor(std::log10(std::abs(value))));
  const bool is_end = has_ends && (digit == 0 || digit + 1 == points_);
  return is_end || !std::isnormal(scale) ? value : parameter.snap(std::round(value * scale) / scale);
}

std::pair<std::uint64_t, std::uint64_t> GridWalk::digit_range(std::size_t index) const {
  const Space::Shares* shares = space_->shares_with(index);
  if (shares == nullptr) return {0, (*space_)[index].count().value_or(points_)};
  std::uint64_t rest = points_ - 1;
  for (std::size_t earlier = shares->first; earlier < index; ++earlier) rest -= digits_[earlier];
  return {index + 1 == shares->first + shares->count ? rest : 0, rest + 1};
}

// Gives the parameter its first value, from this digit on, with which the rules can still be met. False if it has none.
bool GridWalk::take_value(std::size_t index, std::uint64_t from) {
  std::uint64_t& digit = digits_[index];
  point_[index] = NAN;
  if (points_ == kAnyValue && !(*space_)[index].count()) {
    Random random(0);
    digit = 0;
    if (const auto whole = from == 0 ? space_->region().complete(point_, random) : std::nullopt)
      point_[index] = (*whole)[index];
    return !std::isnan(point_[index]);
  }
  const auto [first, end] = digit_range(index);
  // Stretches of values are ruled out at once, each twice as long as the last.
  std::uint64_t stretch = 1;
  for (digit = std::max(from, first); digit < end;) {
    point_[index] = coordinate(index, digit);
    if (space_->rules().empty()) return true;
    const std::uint64_t last = std::min(digit + stretch, end) - 1;
    if (!space_->region().may_complete(point_, index, coordinate(index, last))) {
      digit = last + 1;
      if ((*space_)[index].is_numeric()) stretch *= 2;
    } else if (last == digit) {
      return true;
    } else {
      stretch /= 2;
    }
  }
  point_[index] = NAN;
  return false;
}

// The first `depth` parameters have their values, and the others NaN. Backtracking moves the last of the former on.
void GridWalk::walk_on(std::size_t depth, bool backtracks) {
  const std::vector<std::size_t>& order = space_->parents_first();
  while (backtracks ? depth > 0 : depth < order.size()) {
    const std::size_t index = order[backtracks ? depth - 1 : depth];
    if (backtracks) {
      backtracks = std::isnan(point_[index]) || !take_value(index, digits_[index] + 1);
      if (backtracks) --depth;
    } else {
      backtracks = space_->is_active(index, point_) && !take_value(index, 0);
      if (!backtracks) ++depth;
    }
  }
  done_ = backtracks;
}

void GridWalk::advance() { walk_on(space_->size(), true); }

}  // namespace trimtab
