#pragma once
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// Also reads the bare NaN, Infinity and -Infinity that Python writes, and printf's nan and inf, as floats.
// Bytes that are not UTF-8 become U+FFFD. Throws FormatError.
Value parse_json(std::string_view text);

// The text from its opening brace to the matching closing one; empty if there is none. The text need not be valid JSON.
std::string_view leading_object(std::string_view text);

// Always valid JSON: non-finite numbers become the strings "NaN", "Infinity" and "-Infinity".
// Floats read back exactly, and as floats. `indent` 0 gives one line.
std::string to_json(const Value& value, int indent = 0);

// JSON for a trial's program to read, in which every float stays a number. Infinity is written as 1e999, which is valid
// JSON and overflows to infinity. NaN has no such form, and is written as the bare word that Python reads.
std::string to_program_json(const Value& value);

// How a value appears in a table or a message: text as it stands, and anything else as JSON.
std::string to_text(const Value& value);

}  // namespace trimtab
