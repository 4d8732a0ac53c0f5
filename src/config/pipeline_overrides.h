#pragma once
#include <string>

#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Applies KEY=VALUE to a pipeline's document. KEY is an input (NAME or STEP.NAME), a key of the pipeline, a key of
// one step (steps.STEP.KEY or STEP.KEY), or a sweep's setting such as limits.trials, which goes to every sweep.
void apply_pipeline_override(Node& root, const std::string& assignment, Diagnostics& diagnostics);

// A path from the command line starts at the working directory if something lies there, else at the config's folder.
Node path_argument(const std::string& path, const Position& at);

}  // namespace trimtab::config
