#include "search/strategy.h"

namespace trimtab {
namespace {

// Random search. It proposes nothing, so StrategySearcher draws an untried point at random.
std::optional<Point> propose_nothing(const StrategySetup& /*setup*/, TrialId /*id*/, Random& /*random*/) { return {}; }

}  // namespace

Algorithm random_algorithm() {
  return {.schema = {.name = "random", .help = "independent random points", .several_objectives = true},
          .make = make_strategy<Stateless<propose_nothing>>};
}

}  // namespace trimtab
