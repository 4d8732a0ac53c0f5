#pragma once
#include <string>
#include <vector>

#include "config/load.h"
#include "config/pipeline.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

struct StepReading {
  Step step;                                // its bindings name only steps that exist, even after an error
  std::vector<Position> binding_positions;  // one for each binding
  std::vector<std::string> inherited;       // the pipeline's inputs that it uses
};

const std::vector<std::string>& step_keys();

// `node` is one of the steps of `pipeline`, the document's root.
StepReading read_step(const Node& node, const Node& pipeline, const std::string& folder, const Schemas& schemas,
                      Diagnostics& diagnostics);

}  // namespace trimtab::config
