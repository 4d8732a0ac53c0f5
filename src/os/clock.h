#pragma once
#include <cstdint>
#include <string>

namespace trimtab::os {

using Millis = std::int64_t;

// Since 1970. It may jump.
Millis now_ms();
// Since some moment in the past. It never jumps.
Millis monotonic_ms();
// A time since 1970 in this machine's zone, by strftime's pattern.
std::string local_time(Millis time, const char* pattern);

}  // namespace trimtab::os
