#pragma once
// Learning curves, thinned for drawing.
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "views/views.h"

namespace trimtab::server {

struct CurvePoint {
  std::int64_t step = 0;
  double value = 0;
};

// At most `most` points, which is 4 or more: the first, the last, and of each stretch between them the lowest and
// the highest. A stretch of nothing but NaN keeps one of those.
std::vector<CurvePoint> thinned(std::span<const CurvePoint> points, std::size_t most);

// Reads each report once, and forgets the trials that were asked for longest ago when it holds too many.
class CurveCache {
 public:
  // {trial, reports, steps, values}, from the reports that count.
  Value curve(Views& views, const Trial& trial, const std::string& metric, std::size_t most_points);

 private:
  struct Sample {
    std::int64_t attempt = 0;
    CurvePoint point;
  };
  struct Reports {
    std::int64_t revision = 0;  // up to which they are read
    std::int64_t last_use = 0;
    std::size_t samples = 0;
    std::map<std::string, std::vector<Sample>, std::less<>> by_metric;
  };

  const Reports& reports_of(Views& views, TrialId trial);
  void make_room();

  std::map<TrialId, Reports> trials_;
  std::size_t samples_ = 0;
  std::int64_t uses_ = 0;
};

}  // namespace trimtab::server
