#pragma once
// What a sweep's results support, in a few lines with their figures. docs/verdict.md describes each finding.
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/experiment.h"
#include "core/no_effect.h"

namespace trimtab::verdict {

// A sweep whose trials need not be in memory.
struct SweepReader {
  const Spec* spec = nullptr;
  std::int64_t trials = 0;
  // Gives the trial with an id below `trials`. The reference is valid until the next call.
  std::function<const Trial&(TrialId)> read;
  std::optional<TrialId> best;
  std::optional<TrialId> defaults;
  std::vector<TrialId> finalists;  // of the latest race
  std::vector<NoEffect> no_effect;
  Millis now = 0;  // attempts that have not ended count up to this moment
};

// The experiment must outlive the result.
SweepReader reader_of(const Experiment& experiment, Millis now);

// The findings, as a list of maps with `kind`, `text` and the figures. A large sweep is judged on a sample of its
// trials, so the cost is bounded. The same trials always give the same findings.
Value findings_of(const SweepReader& sweep);

}  // namespace trimtab::verdict
