#pragma once
#include "views/experiment_views.h"
#include "views/secrets.h"

namespace trimtab {

// Collects the data that `trimtab report` puts into its page, in the shape that web/src/api/report.ts reads.
class ReportData {
 public:
  // All that the report shows of one sweep. Of a large sweep that is a sample, which includes every trial that
  // a page shows before the reader filters it.
  Value sweep(ExperimentViews& views);
  // Call this last, on the whole report.
  void hide_secrets(Value& report) const { secrets_.hide(report); }

 private:
  Secrets secrets_;
};

}  // namespace trimtab
