#pragma once
// The time that a sweep's trials took, and the time that stopping them early saved.
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "core/trial.h"

namespace trimtab::verdict {

// Times are in seconds, summed over the trials.
struct Compute {
  double spent = 0;
  double gpu_spent = 0;         // each attempt's time, multiplied by its GPUs
  double failed = 0;            // the part of `spent` that went into trials which failed
  std::optional<double> saved;  // unknown until some run has gone from its start to its end
  std::int64_t trials = 0;      // those that have started here; imported ones cost this sweep nothing
  std::int64_t runs = 0;
  std::int64_t stopped_early = 0;
  std::int64_t skipped_runs = 0;
};

// Adds up the compute of trials, in any order.
class ComputeTally {
 public:
  ComputeTally(const Spec& spec, Millis now) : spec_(&spec), now_(now) {}

  void add(const Trial& trial);
  // Multiplies every sum by `factor`, for trials that are a sample of the sweep's.
  [[nodiscard]] Compute total(double factor = 1) const;

 private:
  struct StoppedRun {
    TrialId trial = 0;
    std::int64_t first_step = 0;
    std::int64_t last_step = 0;
    double seconds = 0;
  };

  void add_run(const Trial& run, const Trial& trial);

  const Spec* spec_;
  Millis now_;
  Compute sums_;
  std::vector<StoppedRun> stopped_;
  std::set<TrialId> replaced_;
  std::vector<double> full_steps_;  // of the runs that went from their start to their end
  double spent_on_full_ = 0;
};

}  // namespace trimtab::verdict
