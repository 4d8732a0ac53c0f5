#pragma once
#include <string>

#include "core/experiment.h"

namespace trimtab {

// What is worth a line while a step runs: a new best trial, a failed one, a wait, or a warning.
class ProgressTeller {
 public:
  // `experiment` is borrowed.
  explicit ProgressTeller(const Experiment& experiment);

  // Empty for nothing.
  std::string news_in(const Event& event);

 private:
  std::string news_of_state(const Trial& trial, const StateChanged& changed);

  const Experiment& experiment_;
  const Trial* best_;
  std::string last_wait_;
  int remarks_ = 0;
};

// "loss=0.25"
std::string describe_value(const Trial& trial, const Spec& spec);

}  // namespace trimtab
