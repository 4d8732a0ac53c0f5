#pragma once
// What an algorithm that was written for another tool needs, beyond trimtab's own messages to the Python process.
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab::compatibility {

// The searcher's option that holds a search space in the other tool's form.
OptionSchema space_option();
// `options` are the algorithm's own, with their defaults.
void extend_start_message(Value& start, const Space& space, const Value& options);
void extend_trial_view(Value& view, const std::string& experiment_id, TrialId trial);
// The variables for the process, each as NAME=value.
std::vector<std::string> environment(const std::string& state_dir);

}  // namespace trimtab::compatibility
