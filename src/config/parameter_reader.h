#pragma once
#include <vector>

#include "core/parameter.h"
#include "document/node.h"

namespace trimtab::config {

// Reads one entry of a space, all but its `when`. Shares give several parameters, and an error none.
std::vector<Parameter> read_parameter(const Node& node, Diagnostics& diagnostics);

// The value that text from a command line or a table stands for: "1" is text where the parameter offers the
// text "1", and else a number. The value need not be one that the parameter takes.
Value value_for(const Parameter& parameter, std::string_view text);

// Reports the node unless the parameter takes its value.
bool check_value(const Parameter& parameter, const Node& node, Diagnostics& diagnostics);

}  // namespace trimtab::config
