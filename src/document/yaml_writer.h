#pragma once
#include <string>

#include "document/node.h"

namespace trimtab {

// Writes YAML that means the same under version 1.1, which PyYAML reads, and under 1.2. Scalars that were read without
// quotes keep their spelling, and so their meaning to the user's own reader, except that floats such as 1e-5 get the
// point that 1.1 needs.
std::string write_yaml(const Node& root);

// The node within brackets, which can stand wherever a value can. Scalars that were read without quotes keep their
// spelling, unless brackets do not allow it.
std::string write_yaml_on_one_line(const Node& node);

// The key of a map's entry, in quotes if it needs them.
std::string write_yaml_key(const Node& entry);

// Whether some version of YAML reads the text, without quotes, as a boolean or as null.
bool is_yaml_keyword(std::string_view text);

// Escapes the characters that JSON allows within quotes but YAML refuses or takes for line breaks.
std::string escape_for_yaml(std::string_view json);

}  // namespace trimtab
