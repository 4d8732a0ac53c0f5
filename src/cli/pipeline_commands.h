#pragma once
// What the commands for sweeps do when they are given a pipeline. Each returns the exit code.
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "config/pipeline.h"
#include "pipeline/planner.h"
#include "pipeline/run_record.h"

namespace trimtab {

class Serving;

int run_pipeline(const Arguments& arguments, const LoadedPipeline& loaded, Serving& serving);
int show_pipeline_status(const Arguments& arguments, const std::string& state_dir);

// The KEY=VALUE pairs from --set, and from the flags that are short for it.
std::vector<std::string> overrides_in(const Arguments& arguments);
// Reads --step, --force, --fresh and --accept-changes.
RunOptions run_options_in(const Arguments& arguments);
// Throws InputError, naming the step, when its searcher or scheduler cannot work on it.
void check_step_algorithms(const Step& step);
// A line for each of the steps' outputs, with its path. The text is safe to print.
std::string outputs_table(const RunRecord& record);
// The verdict of each sweep that has a result.
std::string describe_verdicts(const RunRecord& record);

}  // namespace trimtab
