#include "search/initial_design.h"
#include "search/models/acquisition.h"
#include "search/models/forest.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 1000;

// SMAC (Hutter et al. 2011): expected improvement on a random forest, with a share of random trials in between.
std::optional<Point> propose_by_smac(const StrategySetup& setup, TrialId id, Random& random) {
  if (auto point = initial_point(setup, id, random)) return point;
  if (random.chance(setup.number("random_share"))) return std::nullopt;

  const History& history = setup.history;
  const std::vector<TrialId> trials = history.training_set(kMostSamples);
  const std::vector<double> tradeoff = draw_tradeoff(history.objectives(), random);
  Samples samples = samples_of(history, trials, penalised_targets(history, trials, tradeoff));
  const AcquisitionSearch search{.anchors = lowest_rows(samples, 5), .rounds = 3};
  // Running trials are taken to be average, which steers the next ones elsewhere.
  for (const TrialId pending : history.latest_pending(kMostSamples)) samples.add(history[pending].row, 0);

  const Forest forest(samples, setup.count("trees"), random);
  const double best = forest.predict(search.anchors.front()).front().mean;
  const auto improvement = [&](std::span<const double> rows) {
    return transformed(forest.predict(rows), [best](const auto& one) { return log_expected_improvement(one, best); });
  };
  const auto row = maximize(history, improvement, search, random);
  return row ? std::optional(history.cube().to_point(*row)) : std::nullopt;
}

}  // namespace

Algorithm smac_algorithm() {
  return {.schema = {.name = "smac",
                     .help = "expected improvement on a random forest",
                     .options = {startup_option(10), count_option("trees", 24, 2, "trees in the forest"),
                                 share_option("random_share", 0.1, "the share of trials that are random")},
                     .several_objectives = true},
          .make = make_strategy<Stateless<propose_by_smac>>};
}

}  // namespace trimtab
