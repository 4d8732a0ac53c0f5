#include <algorithm>
#include <cmath>

#include "search/initial_design.h"
#include "search/models/parzen.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostGood = 25;
// The bad density holds only so many of the latest trials, which bounds the cost of a suggestion.
constexpr std::size_t kMemory = 2000;

// TPE, the tree-structured Parzen estimator (Bergstra et al. 2011), with kernels over all parameters at once.
std::optional<Point> propose_by_tpe(const StrategySetup& setup, TrialId id, Random& random) {
  if (auto point = guided_initial_point(setup, id, random)) return point;

  const History& history = setup.history;
  const auto finished = static_cast<double>(history.finished().size());
  const auto wanted = static_cast<std::size_t>(std::ceil(setup.number("good_share") * finished));
  const std::vector<TrialId> good = history.best(std::clamp<std::size_t>(wanted, 1, kMostGood));
  std::vector<TrialId> good_by_id = good;
  std::ranges::sort(good_by_id);
  std::vector<TrialId> bad;
  std::ranges::set_difference(history.latest(kMemory), good_by_id, std::back_inserter(bad));
  return best_density_ratio(history, good, std::move(bad), setup.count("candidates"), random, &setup.priors);
}

}  // namespace

Algorithm tpe_algorithm() {
  return {.schema = {.name = "tpe",
                     .help = "multivariate tree-structured Parzen estimator",
                     .options = {startup_option(6),
                                 count_option("candidates", 24, 1, "points compared for each suggestion"),
                                 share_option("good_share", 0.1, "the share of trials that count as good")},
                     .several_objectives = true},
          .make = make_strategy<Stateless<propose_by_tpe, true>>};
}

}  // namespace trimtab
