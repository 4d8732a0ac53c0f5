#pragma once
#include <string>

#include "core/value.h"

namespace trimtab {

// As Python's json.dumps writes it: in ASCII, so that any locale reads it, and with NaN and Infinity as bare words.
std::string to_python_json(const Value& value);

}  // namespace trimtab
