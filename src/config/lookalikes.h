#pragma once
// Warns of text that is valid as it stands, but that whoever typed or pasted it took for something else.
#include "document/node.h"

namespace trimtab::config {

// For a parameter's values: 0,001 and “adam” are text, quotes and all. Values within YAML's quotes are meant so.
void warn_of_lookalike_values(const Node& parameter, Diagnostics& diagnostics);

// For a command: the spaces, dashes and quotes of a web page, which a shell takes for letters.
void warn_of_typography(const Node& command, Diagnostics& diagnostics);

}  // namespace trimtab::config
