#pragma once
#include <string>

#include "config/node.h"

namespace trimtab::config {

// YAML that readers of version 1.1, such as PyYAML, and of 1.2 take the same way. Scalars that were read without
// quotes keep their spelling, and so whatever they meant to the user's own reader, except that floats such as 1e-5
// get the point that 1.1 needs.
std::string write_yaml(const Node& root);

// JSON in which numbers that were read, Python's NaN among them, keep their spelling.
std::string write_json(const Node& root);

}  // namespace trimtab::config
