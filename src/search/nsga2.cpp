#include <algorithm>
#include <cmath>

#include "search/strategy.h"

namespace trimtab {
namespace {

// The distribution indices of crossover and mutation: the higher, the closer a child stays to its parents.
constexpr double kCrossoverIndex = 5;
constexpr double kMutationIndex = 8;

// Simulated binary crossover: a position near `own`, at a distance in proportion to that between the parents.
double blend(double own, double other, Random& random) {
  const double draw = random.uniform();
  const double spread = std::pow(draw < 0.5 ? 2 * draw : 0.5 / (1 - draw), 1 / (kCrossoverIndex + 1));
  return ((own + other) + (spread * (own - other))) / 2;
}

double polynomial_step(Random& random) {
  const double size = 1 - std::pow(random.uniform(), 1 / (kMutationIndex + 1));
  return random.chance(0.5) ? size : -size;
}

void cross(const Cube& cube, Row& child, const Row& mate, Random& random) {
  for (std::size_t axis = 0; axis < child.size(); ++axis) {
    double other = mate[axis];
    if (std::isnan(child[axis]) || (!std::isnan(other) && random.chance(0.5))) std::swap(child[axis], other);
    if (cube.categories()[axis] == 0 && !std::isnan(other) && random.chance(0.5)) {
      child[axis] = blend(child[axis], other, random);
    }
  }
}

void mutate(const Cube& cube, Row& child, Random& random) {
  for (std::size_t axis = 0; axis < child.size(); ++axis) {
    if (std::isnan(child[axis]) || !random.chance(1 / static_cast<double>(child.size()))) continue;
    const bool coarse = cube.categories()[axis] > 0 || cube.cell(axis) > 0.1;
    child[axis] = coarse ? cube.step_from(axis, child[axis], 0.2, random) : child[axis] + polynomial_step(random);
  }
}

// NSGA-II (Deb et al. 2002) in its steady-state form: each result renews the population, so no slot waits.
std::optional<Point> breed(const StrategySetup& setup, TrialId /*id*/, Random& random) {
  const History& history = setup.history;
  if (history.results() == 0 || history.finished().size() < setup.count("population")) return std::nullopt;
  const std::vector<TrialId> population = history.best(setup.count("population"));
  const auto tournament = [&]() -> const Row& {
    const std::size_t first = random.below(population.size());
    return history[population[std::min(first, random.below(population.size()))]].row;
  };
  Row child = tournament();
  if (random.chance(setup.number("crossover"))) cross(history.cube(), child, tournament(), random);
  mutate(history.cube(), child, random);
  history.cube().make_valid(child, random);
  return history.cube().to_point(child);
}

}  // namespace

Algorithm nsga2_algorithm() {
  return {.schema = {.name = "nsga2",
                     .help = "a genetic algorithm for several objectives (NSGA-II)",
                     .options = {count_option("population", 20, 2, "how many of the best trials can be parents"),
                                 share_option("crossover", 0.9, "the chance that a child has two parents")},
                     .several_objectives = true},
          .make = make_strategy<Stateless<breed>>};
}

}  // namespace trimtab
