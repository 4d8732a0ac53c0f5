#pragma once
#include <string>

#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Reads the key `shared` into paths from the top of the project, which need not exist. `workdir` has been read.
void read_shared(const Node* node, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

}  // namespace trimtab::config
