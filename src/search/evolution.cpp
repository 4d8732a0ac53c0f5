#include <algorithm>
#include <cmath>

#include "search/strategy.h"

namespace trimtab {
namespace {

// A steady-state evolutionary algorithm with tournament selection (as in Real et al. 2017). The population is the best
// trials so far, so each better child replaces the worst member, and failed trials never join.
std::optional<Point> evolve(const StrategySetup& setup, TrialId /*id*/, Random& random) {
  const History& history = setup.history;
  const std::vector<TrialId> population = history.best(setup.count("population"));
  if (population.empty() || history.finished().size() < setup.count("population")) return std::nullopt;
  std::size_t winner = population.size();
  for (std::size_t entrant = 0; entrant < setup.count("tournament"); ++entrant) {
    winner = std::min(winner, random.below(population.size()));
  }

  const Cube& cube = history.cube();
  Row row = history[population[winner]].row;
  const std::size_t axis = Cube::active_axis(row, random);
  row[axis] = random.chance(0.3) ? NAN : cube.step_from(axis, row[axis], 0.15, random);
  cube.make_valid(row, random);
  return cube.to_point(row);
}

}  // namespace

Algorithm evolution_algorithm() {
  return {.schema = {.name = "evolution",
                     .help = "changes one parameter of a good trial at a time",
                     .options = {count_option("population", 16, 1, "how many of the best trials can be parents"),
                                 count_option("tournament", 5, 1, "how many of them compete to be a parent")}},
          .make = make_strategy<Stateless<evolve>>};
}

}  // namespace trimtab
