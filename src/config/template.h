#pragma once
#include <string>

#include "config/diagnostics.h"
#include "config/node.h"
#include "config/space_reader.h"
#include "core/spec.h"

namespace trimtab::config {

// Loads the file that `node` names into the spec, and checks that the parameters have a place in it.
void read_template(const Node* node, const std::string& folder, const Node* space_node, Spec& spec,
                   Diagnostics& diagnostics);

// config.json for a JSON template, else config.yaml.
std::string merged_template_name(const Spec& spec);

// The template's text with each parameter set at its dotted path. Throws InputError for one that has no place there.
std::string merge_template(const Spec& spec, const Params& params);

}  // namespace trimtab::config
