#include "search/total_effects.h"

#include <cmath>
#include <optional>
#include <set>

namespace trimtab {
namespace {

constexpr std::size_t kProbes = 512;

// For each parameter, those that it can switch on and off, also through others. Parents come first.
std::vector<std::vector<std::size_t>> descendants_in(const Space& space) {
  std::vector<std::set<std::size_t>> ancestors(space.size());
  std::vector<std::vector<std::size_t>> descendants(space.size());
  for (const std::size_t index : space.parents_first()) {
    for (const std::size_t parent : space.parents(index)) {
      ancestors[index].insert(parent);
      ancestors[index].insert(ancestors[parent].begin(), ancestors[parent].end());
    }
    for (const std::size_t ancestor : ancestors[index]) descendants[ancestor].push_back(index);
  }
  return descendants;
}

// A random row, and the moves that lead away from it.
class Probe {
 public:
  Probe(const Cube& cube, std::span<const Coverage> coverage)
      : cube_(cube),
        space_(cube.space()),
        coverage_(coverage),
        descendants_(descendants_in(space_)),
        axis_of_(space_.size()),
        positions_(cube.size()),
        coordinates_(space_.size()) {
    for (std::size_t axis = 0; axis < cube.size(); ++axis) axis_of_[cube.parameter_index(axis)] = axis;
    for (std::size_t index = 0; index < space_.size(); ++index) {
      if (!axis_of_[index]) coordinates_[index] = space_[index].nth(0);
    }
  }

  Row draw(Random& random) {
    const Row allowed = space_.rules().empty() ? Row(cube_.size(), NAN) : cube_.to_row(space_.sample(random));
    for (std::size_t axis = 0; axis < cube_.size(); ++axis) {
      const bool is_drawn = !std::isnan(allowed[axis]) && !coverage_[axis].constant;
      positions_[axis] = is_drawn ? allowed[axis] : position(axis, random.uniform());
      if (const Space::Shares* shares = cube_.shares_with(axis); shares && axis + 1 == shares->first + shares->count)
        shares->scale(positions_);
    }
    for (std::size_t axis = 0; axis < cube_.size(); ++axis)
      coordinates_[cube_.parameter_index(axis)] = cube_.coordinate(axis, positions_[axis]);
    point_ = coordinates_;
    space_.mask_inactive(point_);
    moved_ = point_;
    Row row = positions_;
    for (std::size_t axis = 0; axis < cube_.size(); ++axis) {
      if (std::isnan(point_[cube_.parameter_index(axis)])) row[axis] = NAN;
    }
    return row;
  }

  // Sets `move` to what changes in the latest row when this axis takes the position for `uniform`. A move that breaks a
  // rule is drawn again. Where one parameter can hardly move alone, the model is asked about a point outside the
  // region.
  void fill(Move& move, std::size_t axis, double uniform, Random& random) {
    constexpr int kTries = 16;
    for (int tries = 1; !try_move(move, axis, uniform, random) && tries < kTries; ++tries) uniform = random.uniform();
  }

 private:
  // Returns whether the rules allow the move.
  bool try_move(Move& move, std::size_t axis, double uniform, Random& random) {
    move.clear();
    const std::size_t parameter = cube_.parameter_index(axis);
    if (!coverage_[axis].varies || std::isnan(point_[parameter])) return true;
    if (const Space::Shares* shares = cube_.shares_with(axis)) {
      if (shares->first != axis) return true;
      Row drawn(cube_.size());
      for (std::size_t own = axis; own < axis + shares->count; ++own) drawn[own] = position(own, random.uniform());
      shares->scale(drawn);
      for (std::size_t own = axis; own < axis + shares->count; ++own) move.push_back({own, drawn[own]});
    } else if (const double to = position(axis, uniform); to != positions_[axis]) {
      move.push_back({axis, to});
    } else {
      return true;
    }
    for (const auto& [own, to] : move) moved_[cube_.parameter_index(own)] = cube_.coordinate(own, to);
    for (const std::size_t index : descendants_[parameter]) {
      const bool is_active = space_.is_active(index, moved_);
      moved_[index] = is_active ? coordinates_[index] : NAN;
      const auto other = axis_of_[index];
      if (other && is_active == std::isnan(point_[index]))
        move.push_back({*other, is_active ? positions_[*other] : NAN});
    }
    const bool is_allowed = space_.allows(moved_);
    for (const auto& [own, to] : move) moved_[cube_.parameter_index(own)] = point_[cube_.parameter_index(own)];
    for (const std::size_t index : descendants_[parameter]) moved_[index] = point_[index];
    return is_allowed;
  }

  [[nodiscard]] double position(std::size_t axis, double uniform) const {
    return cube_.snap(axis, coverage_[axis].constant.value_or(cube_.position(axis, uniform)));
  }

  const Cube& cube_;
  const Space& space_;
  std::span<const Coverage> coverage_;
  std::vector<std::vector<std::size_t>> descendants_;
  std::vector<std::optional<std::size_t>> axis_of_;  // by parameter
  // `positions_` and `coordinates_` also hold values for the inactive parameters.
  Row positions_;
  Point coordinates_;
  Point point_;
  Point moved_;  // equal to `point_` between calls
};

}  // namespace

std::vector<double> total_effects(const Cube& cube, std::span<const Coverage> coverage, const MeanShifts& mean_shifts,
                                  Random random) {
  Probe probe(cube, coverage);
  std::vector<Move> moves(cube.size());
  std::vector<double> effects(cube.size());
  for (std::size_t count = 0; count < kProbes; ++count) {
    const Row row = probe.draw(random);
    const double uniform = random.uniform();
    for (std::size_t axis = 0; axis < cube.size(); ++axis) probe.fill(moves[axis], axis, uniform, random);
    const std::vector<double> shifts = mean_shifts(row, moves);
    for (std::size_t axis = 0; axis < cube.size(); ++axis) effects[axis] += shifts[axis] * shifts[axis];
  }
  return effects;
}

}  // namespace trimtab
