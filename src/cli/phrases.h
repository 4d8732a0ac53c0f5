#pragma once
// The wording that several commands share. Inputs of type Value are the shapes in views/experiment_views.h.
#include <string>

#include "cli/terminal.h"
#include "core/experiment.h"

namespace trimtab {

// Numbers to six digits, text as it stands, and "-" for none.
std::string brief(const Value& value);
// "lr=0.001 optimizer=adam"
std::string brief_pairs(const Value& map);
// Like those two, but a float is never shown as an integer: 1 and 1.0 may be two options of a choice.
std::string brief_parameter(const Value& value);
std::string brief_params(const Value& params);
std::string brief_seconds(const Value& seconds);
// "val_acc=0.97 latency=12"; empty without any.
std::string brief_results(const Trial& trial, const Spec& spec);
// "maximize val_acc (its last value)"
std::string describe_objectives(const Spec& spec);
// "12 succeeded, 3 failed"
std::string describe_counts(const Experiment& experiment);
std::string describe_counts(const Value& counts);
Style style_of(TrialState state);

// Several lines, printable: the winner and its exact parameters.
std::string describe_best(const Value& best, const Spec& spec, const Value& verdict);
// Several lines, printable: why the last failed trial failed, and the end of its stderr. Empty if none has.
std::string describe_last_failure(const Experiment& experiment, const std::string& state_dir);

}  // namespace trimtab
