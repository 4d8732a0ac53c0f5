#include <algorithm>
#include <cmath>

#include "search/strategy.h"

namespace trimtab {
namespace {

// Annealing: samples from a window around one of the best trials, and narrows the window as trials finish.
std::optional<Point> anneal(const StrategySetup& setup, TrialId /*id*/, Random& random) {
  const History& history = setup.history;
  std::size_t rank = 1;
  while (random.chance(0.5)) ++rank;
  const std::vector<TrialId> best = history.best(rank);
  if (best.empty()) return std::nullopt;

  const Cube& cube = history.cube();
  const double window = 1 / (1 + (setup.number("cooling") * static_cast<double>(history.finished().size())));
  Row row = history[best.back()].row;
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    if (cube.categories()[axis] > 0) {
      if (random.chance(window)) row[axis] = NAN;
    } else {
      // The window is wider than one cell, or a discrete parameter would never change again.
      const double width = std::min(window + (0.9 * cube.cell(axis)) + (window * cube.cell(axis)), 1.0);
      row[axis] = std::clamp(row[axis] - (width / 2), 0.0, 1 - width) + (width * random.uniform());
    }
  }
  cube.make_valid(row, random);
  return cube.to_point(row);
}

}  // namespace

Algorithm anneal_algorithm() {
  return {.schema = {.name = "anneal",
                     .help = "samples ever closer to the best trials",
                     .options = {share_option("cooling", 0.1,
                                              "after n trials it samples 1 / (1 + cooling * n) of each range")}},
          .make = make_strategy<Stateless<anneal>>};
}

}  // namespace trimtab
