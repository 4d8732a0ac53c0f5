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

struct Importance {
  std::string name;
  std::optional<double> share;  // none if the trials did not compare the parameter's values
  std::string note;             // why they did not, or which of its values they left out; else empty
};

// How much of the variation in one objective each parameter that can vary accounts for, interactions included.
// Sorted from the most important, with those without a share last. The shares sum to 1, less what goes with those.
// Empty with fewer than kLeastTrialsForImportance results in the space, or if they are all equal. Failed trials are
// left out, and the sway of diverged ones is bounded.
std::vector<Importance> parameter_importance(const Space& space, std::span<const Observation> trials,
                                             std::size_t objective, std::uint64_t seed);
std::vector<Importance> parameter_importance(const Experiment& experiment, std::size_t objective);

constexpr std::size_t kLeastTrialsForImportance = 8;

}  // namespace trimtab
