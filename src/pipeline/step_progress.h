#pragma once
#include <string>

#include "core/experiment.h"

namespace trimtab {

// Turns a running step's events into lines for the pipeline's log: a new best trial, a failure, a wait or a warning.
class StepProgress {
 public:
  // `experiment` is borrowed.
  explicit StepProgress(const Experiment& experiment);

  // Returns an empty text for an event that deserves no line.
  std::string line_for(const Event& event);

 private:
  std::string line_for_state(const Trial& trial, const StateChanged& changed);

  const Experiment& experiment_;
  const Trial* best_;
  std::string last_wait_;
  int remarks_ = 0;
  std::int64_t retries_used_;  // by a plain step's only trial
};

// "loss=0.25"
std::string describe_value(const Trial& trial, const Spec& spec);

}  // namespace trimtab
