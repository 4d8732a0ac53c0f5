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

// NSGA-II (Deb et al. 2002) in its steady-state form: each result renews the population, so no slot waits.
class Nsga2 final : public Strategy {
 public:
  explicit Nsga2(const StrategySetup& setup)
      : history_(setup.history),
        population_(setup.count("population")),
        crossover_(setup.options.at("crossover").as_number()) {}

  std::optional<Point> propose(TrialId /*id*/, Random& random) override {
    if (history_.results() == 0 || history_.finished().size() < population_) return std::nullopt;
    const std::vector<TrialId> population = history_.best(population_);
    const auto tournament = [&]() -> const Row& {
      const std::size_t first = random.below(population.size());
      return history_[population[std::min(first, random.below(population.size()))]].row;
    };
    Row child = tournament();
    if (random.chance(crossover_)) cross(child, tournament(), random);
    mutate(child, random);
    history_.cube().make_valid(child, random);
    return history_.cube().to_point(child);
  }

 private:
  void cross(Row& child, const Row& mate, Random& random) const {
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      double other = mate[axis];
      if (std::isnan(child[axis]) || (!std::isnan(other) && random.chance(0.5))) std::swap(child[axis], other);
      if (history_.cube().categories()[axis] == 0 && !std::isnan(other) && random.chance(0.5)) {
        child[axis] = blend(child[axis], other, random);
      }
    }
  }

  void mutate(Row& child, Random& random) const {
    const Cube& cube = history_.cube();
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      if (std::isnan(child[axis]) || !random.chance(1 / static_cast<double>(child.size()))) continue;
      const bool coarse = cube.categories()[axis] > 0 || cube.cell(axis) > 0.1;
      child[axis] = coarse ? cube.step_from(axis, child[axis], 0.2, random) : child[axis] + polynomial_step(random);
    }
  }

  const History& history_;
  std::size_t population_;
  double crossover_;
};

}  // namespace

Algorithm nsga2_algorithm() {
  return {.schema = {.name = "nsga2",
                     .help = "a genetic algorithm for several objectives (NSGA-II)",
                     .options = {count_option("population", 20, 2, "how many of the best trials can be parents"),
                                 share_option("crossover", 0.9, "the chance that a child has two parents")},
                     .several_objectives = true},
          .make = make_strategy<Nsga2>};
}

}  // namespace trimtab
