#pragma once
// Learning curves, thinned for drawing.
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "views/experiment_views.h"

namespace trimtab {

// A metric's value at one step.
struct CurvePoint {
  std::int64_t step = 0;
  double value = 0;
};

// Gives trials' learning curves, and reads each report from the journal only once. When it holds too many, it forgets
// the trials that were asked for longest ago.
class CurveCache {
 public:
  // {trial, run, step, reports, steps, values}, from the reports that count, of a run or of the one that stands for a
  // trial. `most_points` is 4 or more.
  Value curve(ExperimentViews& views, const Trial& of, const std::string& metric, std::size_t most_points);

 private:
  struct Sample {
    std::int64_t attempt = 0;
    CurvePoint point;
  };
  struct Reports {
    std::int64_t revision = 0;  // the journal has been read up to here
    std::int64_t last_use = 0;
    std::size_t samples = 0;
    std::map<std::string, std::vector<Sample>, std::less<>> by_metric;
  };

  const Reports& reports_of(ExperimentViews& views, TrialId trial);
  void make_room();

  std::map<TrialId, Reports> trials_;
  std::size_t samples_ = 0;
  std::int64_t uses_ = 0;
};

}  // namespace trimtab
