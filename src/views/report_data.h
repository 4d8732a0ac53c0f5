#pragma once
#include <set>
#include <string>

#include "views/experiment_views.h"

namespace trimtab {

// Collects the data that `trimtab report` puts into its page, in the shape that web/src/api/report.ts reads.
class ReportData {
 public:
  // All that the report shows of one sweep. Of a large sweep that is a sample, which includes the best trials.
  Value sweep(ExperimentViews& views);
  // A report is passed around, so its prose must not hold the values of the sweeps' variables that are named like
  // secrets. Call this last, on the whole report.
  void hide_secrets(Value& value, bool is_prose = false) const;

 private:
  std::set<std::string> secrets_;
};

}  // namespace trimtab
