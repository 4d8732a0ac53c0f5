#pragma once
// From what the user typed to an experiment's state folder.
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "core/ids.h"

namespace trimtab {

// A command's words: the experiment, which may be left out, and those after it.
struct Target {
  std::string experiment;
  std::vector<std::string> rest;
};

// For commands that take nothing else.
Target target_alone(const Arguments& arguments);
// For commands that take trial ids. Checks that there are from `least` to `most` of them. Where one is needed, --step
// stands for the trial that gave that step its result or its failure.
Target target_with_ids(const Arguments& arguments, std::size_t least, std::size_t most);
// For commands that take NAME=VALUE words, at least one.
Target target_with_assignments(const Arguments& arguments);
std::vector<TrialId> ids_of(const Target& target);

// The absolute path of the sweep's or pipeline's state folder. Throws InputError unless it exists.
std::string locate_state(const Arguments& arguments, const Target& target);
// The same for one experiment. In a pipeline that is the step that --step names, or else its only sweep or step.
std::string locate(const Arguments& arguments, const Target& target);

// The name of a config's sweep. A file that is broken at the moment still finds the experiment that it last ran.
std::string name_in(const std::string& file);

// Where a sweep of this name keeps its state, whether or not it exists.
std::string state_dir_for(const Arguments& arguments, const std::string& folder, const std::string& name);

// The state folders under FOLDER/.trimtab.
std::vector<std::string> experiments_in(const std::string& folder);

// Relative, if it lies below the working directory.
std::string display_path(const std::string& path);

}  // namespace trimtab
