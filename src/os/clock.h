#pragma once
#include <cstdint>
#include <string>

namespace trimtab::os {

using Millis = std::int64_t;

// Wall-clock time since 1970, which may jump.
Millis now_ms();
// Time since some moment in the past, which never jumps.
Millis monotonic_ms();
// A time since 1970 in this machine's zone, by strftime's pattern.
std::string local_time(Millis time, const char* pattern);

}  // namespace trimtab::os
