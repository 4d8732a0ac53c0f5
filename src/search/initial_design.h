#pragma once
#include "search/strategy.h"

namespace trimtab {

// The initial design of a model-based strategy: Sobol points, until there are enough outcomes to learn from.
class InitialDesign {
 public:
  static OptionSchema option(int trials) {
    return count_option("startup_trials", trials, 1, "outcomes to collect before the model is used");
  }

  explicit InitialDesign(const StrategySetup& setup)
      : history_(setup.history), sobol_(sobol_algorithm().make_within(setup)), trials_(setup.count("startup_trials")) {}

  [[nodiscard]] bool is_active() const { return history_.finished().size() < trials_ || history_.results() == 0; }
  [[nodiscard]] std::optional<Point> propose(TrialId id, Random& random) const { return sobol_->propose(id, random); }

 private:
  const History& history_;
  std::unique_ptr<Strategy> sobol_;
  std::size_t trials_;
};

}  // namespace trimtab
