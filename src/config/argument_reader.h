#pragma once
// The keys that say how ${{ params }} is spelled.
#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

void read_params_format(const Node* node, Spec& spec, Diagnostics& diagnostics);

// Reads the key `argument` of a parameter whose other keys are sound.
void read_own_argument(const Node* node, Parameter& parameter, Diagnostics& diagnostics);

// Reports each parameter with a value that ${{ params }} cannot bring to the program unchanged.
void check_arguments(const Node& space_node, const Spec& spec, Diagnostics& diagnostics);

}  // namespace trimtab::config
