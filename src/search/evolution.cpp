#include <algorithm>
#include <cmath>

#include "search/strategy.h"

namespace trimtab {
namespace {

// A steady-state evolutionary algorithm with tournament selection (as in Real et al. 2017). The population is the best
// trials so far, so each better child replaces the worst member, and failed trials never join.
class Evolution final : public Strategy {
 public:
  explicit Evolution(const StrategySetup& setup)
      : history_(setup.history), population_(setup.count("population")), tournament_(setup.count("tournament")) {}

  std::optional<Point> propose(TrialId /*id*/, Random& random) override {
    const std::vector<TrialId> population = history_.best(population_);
    if (population.empty() || history_.finished().size() < population_) return std::nullopt;
    std::size_t winner = population.size();
    for (std::size_t entrant = 0; entrant < tournament_; ++entrant) {
      winner = std::min(winner, random.below(population.size()));
    }

    const Cube& cube = history_.cube();
    Row row = history_[population[winner]].row;
    const std::size_t axis = Cube::active_axis(row, random);
    row[axis] = random.chance(0.3) ? NAN : cube.step_from(axis, row[axis], 0.15, random);
    cube.make_valid(row, random);
    return cube.to_point(row);
  }

 private:
  const History& history_;
  std::size_t population_;
  std::size_t tournament_;
};

}  // namespace

Algorithm evolution_algorithm() {
  return {.schema = {.name = "evolution",
                     .help = "changes one parameter of a good trial at a time",
                     .options = {count_option("population", 16, 1, "how many of the best trials can be parents"),
                                 count_option("tournament", 5, 1, "how many of them compete to be a parent")}},
          .make = make_strategy<Evolution>};
}

}  // namespace trimtab
