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
class Tpe final : public Strategy {
 public:
  explicit Tpe(const StrategySetup& setup)
      : history_(setup.history),
        initial_design_(setup),
        candidates_(setup.count("candidates")),
        good_share_(setup.options.at("good_share").as_number()) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    const std::size_t finished = history_.finished().size();
    if (initial_design_.is_active()) return initial_design_.propose(id, random);

    const auto wanted = static_cast<std::size_t>(std::ceil(good_share_ * static_cast<double>(finished)));
    const std::vector<TrialId> good = history_.best(std::clamp<std::size_t>(wanted, 1, kMostGood));
    std::vector<TrialId> good_by_id = good;
    std::ranges::sort(good_by_id);
    std::vector<TrialId> bad;
    std::ranges::set_difference(history_.latest(kMemory), good_by_id, std::back_inserter(bad));
    return best_density_ratio(history_, good, std::move(bad), candidates_, random);
  }

 private:
  const History& history_;
  InitialDesign initial_design_;
  std::size_t candidates_;
  double good_share_;
};

}  // namespace

Algorithm tpe_algorithm() {
  return {.schema = {.name = "tpe",
                     .help = "multivariate tree-structured Parzen estimator",
                     .options = {InitialDesign::option(6),
                                 count_option("candidates", 24, 1, "points compared for each suggestion"),
                                 share_option("good_share", 0.1, "the share of trials that count as good")},
                     .several_objectives = true},
          .make = make_strategy<Tpe>};
}

}  // namespace trimtab
