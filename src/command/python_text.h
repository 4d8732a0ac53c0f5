#pragma once
#include <string>

#include "core/value.h"

namespace trimtab {

// A value as Python's str() gives it: True, None, 1e-05, [64, 'relu'], and text as it stands.
std::string python_text(const Value& value);

}  // namespace trimtab
