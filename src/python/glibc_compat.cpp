// What the C++ library's headers use of a newer glibc, and glibc 2.28 lacks. Only the manylinux wheels link this file.
#include <pthread.h>

#include <chrono>
#include <ctime>

namespace {

std::chrono::nanoseconds to_duration(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::chrono::nanoseconds now_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return to_duration(now);
}

}  // namespace

extern "C" {

// Since glibc 2.32. Zero is always correct: reference counts are then changed atomically.
char __libc_single_threaded = 0;

// Since glibc 2.30. A step of the wall clock shifts the end of the wait, as it did in every older program.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  const std::chrono::nanoseconds end = now_on(CLOCK_REALTIME) + (to_duration(*deadline) - now_on(clock));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
  const timespec wall_deadline{.tv_sec = seconds.count(), .tv_nsec = (end - seconds).count()};
  return pthread_cond_timedwait(condition, mutex, &wall_deadline);
}
}
