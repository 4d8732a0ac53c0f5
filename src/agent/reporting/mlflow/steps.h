#pragma once
#include <cstdint>
#include <string>

#include "core/value.h"

namespace trimtab::agent {

// Turns what a script logs through MLflow into lines of a metrics file. As in Azure ML, each logging of the objective
// is one step, whatever step the script names. The script's steps show only where they start over, which they also
// do in each further run under one parent.
class MlflowSteps {
 public:
  explicit MlflowSteps(std::string objective) : objective_(std::move(objective)) {}

  struct Source {
    std::string run;
    std::string parent;  // empty unless the run is nested
  };

  // `named_step` is the script's for the objective, if the report has that.
  std::string lines_for(Value report, std::int64_t named_step, const Source& source);
  // What is still held back when the script has ended.
  std::string last_lines();

 private:
  std::string objective_;
  Source source_;  // of the objective's latest value, as is `named_step_`
  std::int64_t named_step_ = 0;
  std::int64_t step_ = 0;       // within a pass after the first
  bool has_summaries_ = false;  // single passes were summed up, so the last is no result
  Value held_;                  // a report whose step went back: it begins a pass or sums one up
};

}  // namespace trimtab::agent
