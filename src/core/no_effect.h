#pragma once
// Finds the parameters that make no difference: the program never reads them, or its results tie exactly.
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab {

// The finding that one parameter makes no difference.
struct NoEffect {
  std::string parameter;
  bool never_read = false;  // if false, trials with different values of the parameter tied
  std::int64_t trials = 0;  // how many trials show the finding
};

// The warnings for these findings. Parameters with the same evidence share a line.
std::vector<std::string> describe_no_effect(std::span<const NoEffect> findings, const Spec& spec);

// Watches an experiment's trials for such parameters. Only the first few hundred results count as evidence, so a change
// costs no more in a large experiment than in a small one. Any later result can refute a finding. The findings do not
// depend on the order of the changes. A new spec needs a new finder.
class NoEffectFinder {
 public:
  explicit NoEffectFinder(const Experiment& experiment);

  void note_change(const Trial& changed, const Experiment& experiment);
  // The findings that stand, in the order of the space's parameters.
  [[nodiscard]] std::vector<NoEffect> findings() const;

  // One concluded trial, reduced to hashes.
  struct Sample {
    std::vector<std::uint64_t> values;    // for each parameter of the space; 0 where it is inactive
    std::vector<bool> unread;             // for each parameter of the space
    std::optional<std::uint64_t> result;  // none unless the trial ran to its end with finite objectives
    bool is_precise = false;              // an objective has too many digits to be a count or a share
  };

  // A finding, with what is needed to test it against later trials.
  struct Claim {
    NoEffect finding;
    std::size_t parameter = 0;
    // For ties: which parameters were free to differ, and the result for each combination of the others.
    std::vector<bool> free;
    std::map<std::uint64_t, std::uint64_t> results;
    std::optional<TrialId> refuted_by;
  };

 private:
  void reconsider(const Experiment& experiment);
  void test_claims(const Trial& trial, const Spec& spec);

  std::map<TrialId, Sample> samples_;
  std::vector<Claim> claims_;
};

}  // namespace trimtab
