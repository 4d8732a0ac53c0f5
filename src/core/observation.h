#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/ids.h"
#include "core/space.h"

namespace trimtab {

// What searchers and schedulers are told about a trial.
struct Observation {
  enum class Status : std::uint8_t {
    kPending,    // queued or running
    kPaused,     // by the scheduler, which decides whether it goes on
    kSucceeded,  // ran to its end
    kStopped,    // by the scheduler or the time limit, so its losses are from an early step
    kFailed,     // crashed or gave no result: evidence against this region
    kCanceled,   // by the user: no evidence either way
  };

  TrialId id = 0;
  Params params;  // may lie outside the space, if it was imported or the space has changed
  Status status = Status::kPending;
  std::vector<double> losses;      // one for each objective, to be minimised, any may be NaN; empty if it has none
  std::vector<double> violations;  // one for each constraint once it has losses; above 0 is broken
  std::int64_t step = 0;           // the last that it reported
  std::optional<double> predicted_loss;  // the scheduler's estimate of where a stopped trial would have ended
  std::optional<TrialId> parent;         // for a clone, the trial whose checkpoint it started from
  std::optional<TrialId> replaces;       // for a clone, the trial whose place it took
  Value metrics;                         // the last value of each, with the losses, for a user's own searcher only
};

// A report of the first objective.
struct Progress {
  TrialId trial = 0;
  std::int64_t step = 0;
  double loss = 0;
  CheckpointId checkpoint;  // saved at this step; empty if none was
  double weight = 1;        // in a mean over its curve; more where the reports before it were left out
};

}  // namespace trimtab
