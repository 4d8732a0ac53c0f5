#pragma once
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// Also reads the bare NaN, Infinity and -Infinity that Python writes, and printf's nan and inf, as floats.
// Bytes that are not UTF-8 become U+FFFD. Throws FormatError.
Value parse_json(std::string_view text);

// The text from its opening brace to the one that closes it; empty when none does. It need not be valid JSON.
std::string_view leading_object(std::string_view text);

// Always valid JSON: non-finite numbers become the strings "NaN", "Infinity" and "-Infinity".
// Floats read back exactly, and as floats. `indent` 0 gives one line.
std::string to_json(const Value& value, int indent = 0);

// Text as it stands, anything else as JSON: how a value appears on a command line or in a table.
std::string to_text(const Value& value);

}  // namespace trimtab
