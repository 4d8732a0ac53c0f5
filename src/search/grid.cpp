#include "search/lattice.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

class GridSearch final : public Strategy {
 public:
  explicit GridSearch(const StrategySetup& setup)
      : history_(setup.history), lattice_(history_.space(), setup.count("points")) {}

  // The first of the least used points. Uses only grow, so those that the walk has passed need no second look.
  std::optional<Point> propose(TrialId /*id*/, Random& /*random*/) override {
    while (true) {
      for (; !lattice_.done(); lattice_.advance()) {
        if (history_.uses(lattice_.point()) <= rounds_done_) return lattice_.point();
      }
      if (!history_.repeats()) return std::nullopt;
      ++rounds_done_;
      lattice_.restart();
    }
  }

  [[nodiscard]] bool is_fixed_plan() const override { return true; }

 private:
  const History& history_;
  Lattice lattice_;
  std::size_t rounds_done_ = 0;
};

}  // namespace

Algorithm grid_algorithm() {
  return {.schema = {.name = "grid",
                     .help = "every combination, in order",
                     .options = {count_option("points", 5, 1, "how many values a continuous parameter takes")},
                     .several_objectives = true},
          .make = make_strategy<GridSearch>};
}

}  // namespace trimtab
