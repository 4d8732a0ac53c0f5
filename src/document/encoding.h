#pragma once
#include <string>
#include <string_view>

#include "core/unicode.h"

namespace trimtab {

// Escapes the characters that JSON allows within quotes but YAML refuses or takes for line breaks.
std::string escape_for_yaml(std::string_view json);

// Lower case, in ASCII only.
std::string lower_case(std::string_view text);

}  // namespace trimtab
