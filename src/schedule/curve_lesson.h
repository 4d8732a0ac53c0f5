#pragma once
// How early a trial can be judged, as the curves of an earlier sweep show it. Only ranks and shares of the last step
// carry over, so the source may have another metric and another number of steps.
#include <span>
#include <vector>

#include "core/earlier_sweep.h"
#include "schedule/history.h"

namespace trimtab::schedule {

// Collects the curves of one source's trials, in bounded memory.
class SourceCurves {
 public:
  // `result` is the trial's loss. `was_stopped` says that the source cut the trial short.
  void add(const Curve& curve, double result, bool was_stopped);
  // Blank if there are too few curves, or too few that ran to their end.
  [[nodiscard]] CurveLesson lesson() const;

 private:
  [[nodiscard]] std::vector<const TrialHistory*> leaders() const;
  // The share of the trials at this step that were not stopped before the next.
  [[nodiscard]] double share_let_through(std::int64_t step, std::int64_t next) const;

  std::vector<TrialHistory> trials_;
  std::vector<double> results_;  // one for each of `trials_`
};

// The rank among `rivals` trials that a sweep's best trials can be expected to have at `progress`, a share of the last
// step. There is at least one lesson, and none is blank.
double foretold_rank(std::span<const CurveLesson> lessons, double progress, double rivals);

}  // namespace trimtab::schedule
