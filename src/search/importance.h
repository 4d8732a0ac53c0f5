#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "core/observation.h"
#include "core/space.h"

namespace trimtab {

// How much one parameter matters to an objective.
struct Importance {
  std::string name;
  std::optional<double> share;  // none if the trials did not compare the parameter's values
  std::string note;             // why the parameter, or some of its values, was not compared; else empty
};

// The share of one objective's variance that each parameter accounts for, interactions included: Sobol's total effects
// on a model of the results. Sorted from the most important, with parameters that were not compared last. The shares
// sum to 1, less the part of those. Empty with fewer than kLeastTrialsForImportance results in the space, or if all are
// equal. Failed trials are left out, and the losses of diverged ones are capped.
std::vector<Importance> parameter_importance(const Space& space, std::span<const Observation> trials,
                                             std::size_t objective, std::uint64_t seed);
std::vector<Importance> parameter_importance(const Experiment& experiment, std::size_t objective);

constexpr std::size_t kLeastTrialsForImportance = 8;

}  // namespace trimtab
