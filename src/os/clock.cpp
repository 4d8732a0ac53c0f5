#include "os/clock.h"

#include <array>
#include <ctime>

namespace trimtab::os {
namespace {

Millis read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

}  // namespace

Millis now_ms() { return read_clock(CLOCK_REALTIME); }
Millis monotonic_ms() { return read_clock(CLOCK_MONOTONIC); }

std::string local_time(Millis time, const char* pattern) {
  const std::time_t seconds = time / 1000;
  std::tm parts{};
  if (localtime_r(&seconds, &parts) == nullptr) return "";
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace trimtab::os
