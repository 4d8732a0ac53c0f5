#pragma once
#include "document/node.h"

namespace trimtab::dialects::nni {

// Types the scalars without quotes as PyYAML does, which reads YAML 1.1: `yes` is true, 010 is 8 and 1e-3 is text.
void retype_as_yaml11(Node& node);

// Warns of the options of a space's choices that look like numbers and are text.
void warn_of_numeric_texts(const Node& space, Diagnostics& diagnostics);

}  // namespace trimtab::dialects::nni
