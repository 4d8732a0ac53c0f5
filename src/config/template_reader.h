#pragma once
#include <string>

#include "config/space_reader.h"
#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Loads the file that `node` names into the spec, and checks that the parameters have a place in it.
void read_template(const Node* node, const std::string& folder, const Node* space_node, Spec& spec,
                   Diagnostics& diagnostics);

}  // namespace trimtab::config
