#include "search/cube.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/region.h"

namespace trimtab {
namespace {

// A normal's axis stops this far short of 0 and 1. Models favour the ends, where its values are absurdly large.
constexpr double kNormalTail = 1e-3;

bool is_ordered_choice(const Parameter& parameter) {
  return std::ranges::all_of(parameter.values,
                             [](const Value& value) { return value.is_number() && !std::isnan(value.as_number()); });
}

std::vector<std::size_t> options_by_rank(const Parameter& parameter) {
  std::vector<std::size_t> order(parameter.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return parameter.values[index].as_number(); });
  return order;
}

double cell_index(double at, double cell) { return std::clamp(std::floor(at / cell), 0.0, std::round(1 / cell) - 1); }

}  // namespace

Cube::Cube(Space space) : space_(std::move(space)), fixed_(space_.size()) {
  for (std::size_t index = 0; index < space_.size(); ++index) {
    const Parameter& parameter = space_[index];
    conditional_ = conditional_ || parameter.is_conditional();
    const auto count = parameter.count();
    if (count == 1) {
      fixed_[index] = parameter.nth(0);
      continue;
    }
    const bool ordered = parameter.is_numeric() || is_ordered_choice(parameter);
    categories_.push_back(ordered ? 0 : parameter.values.size());
    Axis& axis = axes_.emplace_back(Axis{.parameter = index});
    if (ordered && count) axis.cell = 1 / static_cast<double>(*count);
    if (ordered && !parameter.is_numeric()) axis.by_rank = options_by_rank(parameter);
    if (const Space::Shares* shares = space_.shares_with(index)) {
      if (shares->first == index) shares_.push_back({size() - 1, shares->count});
      axis.shares = shares_.size() - 1;
    }
  }
}

const Space::Shares* Cube::shares_with(std::size_t axis) const {
  return axes_[axis].shares ? &shares_[*axes_[axis].shares] : nullptr;
}

Row Cube::to_row(const Point& point) const {
  Row row(size());
  for (std::size_t index = 0; index < size(); ++index) {
    const Axis& axis = axes_[index];
    const double value = point[axis.parameter];
    if (std::isnan(value) || categories_[index] > 0) {
      row[index] = value;
    } else if (axis.by_rank.empty()) {
      row[index] = space_[axis.parameter].to_unit(value);
    } else {
      const auto rank = std::ranges::find(axis.by_rank, static_cast<std::size_t>(value)) - axis.by_rank.begin();
      row[index] = (static_cast<double>(rank) + 0.5) * axis.cell;
    }
  }
  return row;
}

double Cube::coordinate(std::size_t axis, double at) const {
  const Axis& own = axes_[axis];
  if (std::isnan(at) || categories_[axis] > 0 || own.shares) return at;
  if (own.by_rank.empty()) return space_[own.parameter].from_unit(at);
  return static_cast<double>(own.by_rank[static_cast<std::size_t>(cell_index(at, own.cell))]);
}

Point Cube::to_point(std::span<const double> row) const {
  Point point = fixed_;
  for (std::size_t axis = 0; axis < size(); ++axis) point[axes_[axis].parameter] = coordinate(axis, row[axis]);
  for (const Space::Shares& shares : space_.shares()) shares.scale(point);
  if (conditional_) space_.mask_inactive(point);
  return point;
}

double Cube::position(std::size_t axis, double uniform) const {
  if (const Space::Shares* shares = shares_with(axis)) return shares->weight_for(uniform);
  if (const Parameter& parameter = space_[axes_[axis].parameter]; !parameter.weights.empty()) {
    const double option = parameter.from_unit(uniform);
    const std::vector<std::size_t>& by_rank = axes_[axis].by_rank;
    const auto rank = std::ranges::find(by_rank, static_cast<std::size_t>(option)) - by_rank.begin();
    return by_rank.empty() ? option : (static_cast<double>(rank) + 0.5) * cell(axis);
  }
  return categories_[axis] > 0 ? std::floor(uniform * static_cast<double>(categories_[axis])) : uniform;
}

Row Cube::sample(Random& random) const {
  Row row(size(), NAN);
  make_valid(row, random);
  return row;
}

double Cube::snap(std::size_t axis, double at) const {
  if (categories_[axis] > 0) return at;
  if (axes_[axis].shares) return std::max(at, 0.0);
  const Parameter& parameter = space_[axes_[axis].parameter];
  const double margin = parameter.kind == Parameter::Kind::kNormal ? kNormalTail : 0;
  at = std::clamp(at, margin, 1 - margin);
  if (cell(axis) > 0 && !parameter.log && !parameter.rounded) return (cell_index(at, cell(axis)) + 0.5) * cell(axis);
  return parameter.spacing() > 0 ? parameter.to_unit(parameter.from_unit(at)) : at;
}

void Cube::make_valid(std::span<double> row, Random& random) const {
  // A row that is drawn whole gets several tries, or most such rows of a small region would end on its boundary.
  constexpr int kFreshDraws = 8;
  if (space_.rules().empty()) return settle(row, random);
  const bool is_fresh = std::ranges::all_of(row, [](double position) { return std::isnan(position); });
  Point point;
  for (int tries = is_fresh ? kFreshDraws : 1; tries > 0; --tries) {
    if (is_fresh) std::ranges::fill(row, NAN);
    settle(row, random);
    point = to_point(row);
    if (space_.allows(point)) return;
  }
  std::ranges::copy(to_row(space_.region().nearest(point, random).value_or(point)), row.begin());
}

// Does all that make_valid does, but for the rules.
void Cube::settle(std::span<double> row, Random& random) const {
  for (std::size_t axis = 0; axis < size(); ++axis) {
    row[axis] = snap(axis, std::isnan(row[axis]) ? position(axis, random.uniform()) : row[axis]);
  }
  for (const Space::Shares& shares : shares_) shares.scale(row);
  if (!conditional_) return;
  const Point point = to_point(row);
  for (std::size_t axis = 0; axis < size(); ++axis) {
    if (std::isnan(point[axes_[axis].parameter])) row[axis] = NAN;
  }
}

double Cube::step_from(std::size_t axis, double from, double width, Random& random) const {
  if (const std::size_t count = categories_[axis]; count > 0) {
    return static_cast<double>((static_cast<std::size_t>(from) + 1 + random.below(count - 1)) % count);
  }
  const double step = width * random.normal();
  return from + std::copysign(std::max(std::abs(step), cell(axis)), step);
}

std::size_t Cube::active_axis(std::span<const double> row, Random& random) {
  std::size_t axis = random.below(row.size());
  while (std::isnan(row[axis])) axis = random.below(row.size());
  return axis;
}

}  // namespace trimtab
