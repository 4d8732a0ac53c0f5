#pragma once
#include <string>
#include <vector>

#include "config/load.h"
#include "config/pipeline.h"
#include "document/node.h"

namespace trimtab::config {

bool is_pipeline(const Node& root);

// The pipeline is complete only if no error was reported. Paths start at `folder`.
Pipeline read_pipeline(const Node& root, const std::string& folder, const std::string& fallback_name,
                       const Schemas& schemas, Diagnostics& diagnostics);

}  // namespace trimtab::config
