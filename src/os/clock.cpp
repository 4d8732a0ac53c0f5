#include "os/clock.h"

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

}  // namespace trimtab::os
