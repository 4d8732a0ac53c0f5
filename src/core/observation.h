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
    kPaused,     // paused by the scheduler, which decides whether the trial goes on
    kSucceeded,  // ran to its end
    kStopped,    // ended by the scheduler or the time limit, so the losses are from an early step
    kFailed,     // crashed or gave no result: evidence against this region
    kCanceled,   // canceled by the user: no evidence either way
  };

  // Of a repeated trial, the scheduler is told about the first run and the searcher about all runs together.
  enum class Audience : std::uint8_t { kBoth, kSearcher, kScheduler };

  TrialId id = 0;
  Params params;  // may lie outside the space, if the trial was imported or the space has changed
  Status status = Status::kPending;
  std::vector<double> losses;  // one for each objective, to be minimised, and any may be NaN; empty without a result
  std::vector<double> violations;        // one for each constraint, given with the losses; above 0 is broken
  std::int64_t step = 0;                 // the last step that the trial reported
  std::optional<double> predicted_loss;  // the scheduler's estimate of where a stopped trial would have ended
  std::optional<TrialId> parent;         // for a clone, the trial whose checkpoint it started from
  std::optional<TrialId> replaces;       // for a clone, the trial whose place it took
  Value metrics;          // the last value of each metric; given with the losses, and only to a user's own searcher
  std::int64_t runs = 1;  // the losses are means over so many runs, and that much more certain
  Audience audience = Audience::kBoth;
};

// One point of a trial's learning curve: its first objective at a step.
struct Progress {
  TrialId trial = 0;
  std::int64_t step = 0;
  double loss = 0;
  CheckpointId checkpoint;  // saved at this step; empty if none was
  double weight = 1;        // the point's weight in a mean over the curve; above 1 where earlier points were left out
};

}  // namespace trimtab
