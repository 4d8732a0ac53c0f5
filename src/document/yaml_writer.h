#pragma once
#include <string>

#include "document/node.h"

namespace trimtab {

// YAML that readers of version 1.1, such as PyYAML, and of 1.2 take the same way. Scalars that were read without
// quotes keep their spelling, and so whatever they meant to the user's own reader, except that floats such as 1e-5
// get the point that 1.1 needs.
std::string write_yaml(const Node& root);

// The node within brackets, which can stand wherever a value can. Scalars that were read without quotes keep their
// spelling, unless brackets do not allow it.
std::string write_yaml_on_one_line(const Node& node);

// The key of a map's entry.
std::string write_yaml_key(const Node& entry);

}  // namespace trimtab
