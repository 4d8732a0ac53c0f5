#pragma once
// Reads a pipeline in trimtab's own format. step_reader.cpp reads one of its steps.
#include <string>
#include <vector>

#include "config/load.h"
#include "config/pipeline.h"
#include "document/node.h"

namespace trimtab::config {

bool is_pipeline(const Node& root);

// One step as it was read, with what the checks of the whole pipeline need to know about it.
struct StepReading {
  Step step;                                // its bindings name only steps that exist, even after an error
  std::vector<Position> binding_positions;  // one for each binding
  std::vector<std::string> inherited;       // the pipeline's inputs that the step uses
};

// `node` is one of the steps of `pipeline`, the document's root.
StepReading read_step(const Node& node, const Node& pipeline, const std::string& folder, const Schemas& schemas,
                      Diagnostics& diagnostics);

// The pipeline is complete only if no error was reported. Paths start at `folder`.
Pipeline read_pipeline(const Node& root, const std::string& folder, const std::string& fallback_name,
                       const Schemas& schemas, Diagnostics& diagnostics);

}  // namespace trimtab::config
