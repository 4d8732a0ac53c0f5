#pragma once
#include <cstdint>

namespace trimtab::os {

using Millis = std::int64_t;

// Since 1970. It may jump.
Millis now_ms();
// Since some moment in the past. It never jumps.
Millis monotonic_ms();

}  // namespace trimtab::os
