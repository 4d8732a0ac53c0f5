#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/random.h"
#include "core/space.h"

namespace trimtab {

// A point as models see it: for each axis a position in [0, 1] or the index of a category; NaN if inactive.
using Row = std::vector<double>;

// Maps a space to the unit cube in which models work. Each parameter that can vary is an axis, scaled so that its
// declared distribution is uniform. A choice among numbers is an ordered axis, by rank. Each share is an axis on which
// the position is the share itself.
class Cube {
 public:
  explicit Cube(Space space);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] std::size_t size() const { return axes_.size(); }
  [[nodiscard]] std::size_t parameter_index(std::size_t axis) const { return axes_[axis].parameter; }
  // For each axis, how many categories it has; 0 if it is ordered.
  [[nodiscard]] const std::vector<std::size_t>& categories() const { return categories_; }
  // The mean distance between neighbouring values of an ordered axis; 0 if it is continuous.
  [[nodiscard]] double cell(std::size_t axis) const { return axes_[axis].cell; }

  // The shares that this axis is one of, by their axes; null for any other axis.
  [[nodiscard]] const Space::Shares* shares_with(std::size_t axis) const;

  [[nodiscard]] Row to_row(const Point& point) const;
  // The row must have a position on each axis that turns out to be active.
  [[nodiscard]] Point to_point(std::span<const double> row) const;

  // The position that a uniform number in [0, 1) stands for. For a share it is a weight, yet to be scaled.
  [[nodiscard]] double position(std::size_t axis, double uniform) const;
  // The nearest position that the axis can take.
  [[nodiscard]] double snap(std::size_t axis, double at) const;
  // The coordinate that a Point holds for this position.
  [[nodiscard]] double coordinate(std::size_t axis, double at) const;
  [[nodiscard]] Row sample(Random& random) const;
  // Makes any row valid: inside the bounds, on the grids, drawn where newly active and NaN where inactive. A row that
  // breaks a rule moves to an allowed one nearby, so models search the region's boundary as well as its inside.
  void make_valid(std::span<double> row, Random& random) const;
  // A position near `from`: a normal step of this width and of at least one cell, or else a different category.
  [[nodiscard]] double step_from(std::size_t axis, double from, double width, Random& random) const;
  // Draws an axis that is active in this row, which must have one.
  [[nodiscard]] static std::size_t active_axis(std::span<const double> row, Random& random);

 private:
  void settle(std::span<double> row, Random& random) const;

  // A parameter that can vary.
  struct Axis {
    std::size_t parameter = 0;
    double cell = 0;
    std::optional<std::size_t> shares;  // an index into `shares_`
    std::vector<std::size_t> by_rank;   // for a choice among numbers, its options from the lowest up
  };

  Space space_;
  std::vector<Axis> axes_;
  std::vector<std::size_t> categories_;
  std::vector<Space::Shares> shares_;
  Point fixed_;  // the coordinates of parameters that have one value
  bool conditional_ = false;
};

}  // namespace trimtab
