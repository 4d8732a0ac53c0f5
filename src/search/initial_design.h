#pragma once
#include "search/strategy.h"

namespace trimtab {

inline OptionSchema startup_option(int trials) {
  return count_option("startup_trials", trials, 1, "outcomes to collect before the model is used");
}

// The initial design of a model-based strategy: a Sobol point, or nullopt once there are enough outcomes to learn from.
inline std::optional<Point> initial_point(const StrategySetup& setup, TrialId id, Random& random) {
  const History& history = setup.history;
  if (history.finished().size() >= setup.count("startup_trials") && history.results() > 0) return std::nullopt;
  return sobol_algorithm().make_within(setup)->propose(id, random);
}

}  // namespace trimtab
