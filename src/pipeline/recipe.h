#pragma once
#include <map>
#include <string>
#include <vector>

#include "pipeline/workspace.h"

namespace trimtab {

// The results of earlier steps, by the name of the step.
using Results = std::map<std::string, Entry>;

// A step's input that is a file or a folder, with its listing.
struct PathInput {
  std::string name;
  std::string path;  // absolute
  std::string tree;  // the digest of the earlier step's output that it lies in; empty for the user's own
  SharedListing listing;
};

// All that decides what a step produces. No id, time or absolute path enters the ingredients.
struct Recipe {
  Spec spec;                // the step's, with what earlier steps hand on in place of its bindings
  Value ingredients;        // null for each that waits for an earlier step
  std::string fingerprint;  // the ingredients' hash; empty while one of them waits
  // The fingerprint that the step had before `objective.passes: mean` was set. Its unfinished sweep is continued.
  std::string fingerprint_without_passes;
  SharedListing code;
  std::vector<PathInput> paths;
  Value path_names;  // by each path input's name: what messages call it
};

// Throws InputError when something that the step takes cannot be read.
Recipe make_recipe(const Step& step, const Results& earlier, Workspace& workspace);

// Lines that say which of the user's inputs are no longer as in the recipe, and which outputs of earlier steps that
// it reads in place are damaged.
std::vector<std::string> changed_inputs(const Recipe& recipe, Workspace& workspace);

}  // namespace trimtab
