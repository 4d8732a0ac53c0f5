#pragma once
// What some sweeps need before the first trial of a run, and after the last.
#include <string>

#include "core/experiment.h"

namespace trimtab {

// Lets the tool that the trials train with check the sweep. Throws InputError with what the tool finds wrong.
void check_with_tool(const Experiment& experiment, const std::string& state_dir);

// Writes `results_file`, and removes what only running trials need. A failure is a warning, since the results are safe.
void wrap_up_run(const Experiment& experiment, const std::string& state_dir);

}  // namespace trimtab
