#include "search/strategy.h"

namespace trimtab {
namespace {

// Random search. It proposes nothing, so StrategySearcher draws an untried point at random.
class RandomSearch final : public Strategy {
 public:
  explicit RandomSearch(const StrategySetup& /*setup*/) {}
  std::optional<Point> propose(TrialId /*id*/, Random& /*random*/) override { return std::nullopt; }
};

}  // namespace

Algorithm random_algorithm() {
  return {.schema = {.name = "random", .help = "independent random points", .several_objectives = true},
          .make = make_strategy<RandomSearch>};
}

}  // namespace trimtab
