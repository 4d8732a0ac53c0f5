#include "search/initial_design.h"
#include "search/models/acquisition.h"
#include "search/models/forest.h"
#include "search/models/targets.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 1000;

// SMAC (Hutter et al. 2011): expected improvement on a random forest, with a share of random trials in between.
class Smac final : public Strategy {
 public:
  explicit Smac(const StrategySetup& setup)
      : history_(setup.history),
        initial_design_(setup),
        trees_(setup.count("trees")),
        random_share_(setup.options.at("random_share").as_number()) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    if (initial_design_.is_active()) return initial_design_.propose(id, random);
    if (random.chance(random_share_)) return std::nullopt;

    const std::vector<TrialId> trials = history_.training_set(kMostSamples);
    const std::vector<double> tradeoff = draw_tradeoff(history_.objectives(), random);
    Samples samples = samples_of(history_, trials, penalised_targets(history_, trials, tradeoff));
    const AcquisitionSearch search{.anchors = lowest_rows(samples, 5), .rounds = 3};
    // Running trials are taken to be average, which steers the next ones elsewhere.
    for (const TrialId pending : history_.latest_pending(kMostSamples)) samples.add(history_[pending].row, 0);

    const Forest forest(samples, trees_, random);
    const double best = forest.predict(search.anchors.front()).front().mean;
    const auto improvement = [&](std::span<const double> rows) {
      std::vector<double> scores;
      for (const Prediction& prediction : forest.predict(rows))
        scores.push_back(log_expected_improvement(prediction, best));
      return scores;
    };
    const auto row = maximize(history_, improvement, search, random);
    return row ? std::optional(history_.cube().to_point(*row)) : std::nullopt;
  }

 private:
  const History& history_;
  InitialDesign initial_design_;
  std::size_t trees_;
  double random_share_;
};

}  // namespace

Algorithm smac_algorithm() {
  return {.schema = {.name = "smac",
                     .help = "expected improvement on a random forest",
                     .options = {InitialDesign::option(10), count_option("trees", 24, 2, "trees in the forest"),
                                 share_option("random_share", 0.1, "the share of trials that are random")},
                     .several_objectives = true},
          .make = make_strategy<Smac>};
}

}  // namespace trimtab
