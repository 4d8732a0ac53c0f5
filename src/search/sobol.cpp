#include "search/models/sobol_sequence.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

// Quasi-random search: trial n gets point n of a scrambled Sobol sequence.
class SobolSearch final : public Strategy {
 public:
  explicit SobolSearch(const StrategySetup& setup)
      : cube_(setup.history.cube()), sequence_(cube_.size(), setup.problem.seed) {}

  std::optional<Point> propose(TrialId id, Random& /*random*/) override {
    Row row = sequence_.at(static_cast<std::uint64_t>(id));
    for (std::size_t axis = 0; axis < row.size(); ++axis) row[axis] = cube_.position(axis, row[axis]);
    return cube_.to_point(row);
  }

 private:
  const Cube& cube_;
  SobolSequence sequence_;
};

}  // namespace

Algorithm sobol_algorithm() {
  return {.schema = {.name = "sobol", .help = "random points that cover the space evenly", .several_objectives = true},
          .make = make_strategy<SobolSearch>};
}

}  // namespace trimtab
