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

// The same for a strategy that uses priors. Some points come from near the priors' favourites, and the others show
// whether those are any better.
inline std::optional<Point> guided_initial_point(const StrategySetup& setup, TrialId id, Random& random) {
  auto point = initial_point(setup, id, random);
  const Priors& priors = setup.priors;
  if (!point || !priors.have_influence() || id % 4 == 2 || !random.chance(priors.highest_trust())) return point;
  return setup.history.cube().to_point(priors.draw(random));
}

}  // namespace trimtab
