#pragma once
#include <string_view>

#include "core/value.h"

namespace trimtab {

// Gives what `parse_json` gives, several times as fast for the text that the journal mostly holds: without blanks
// between tokens, and with strings of printable ASCII that need no escapes. Throws FormatError.
Value parse_stored_json(std::string_view text);

}  // namespace trimtab
