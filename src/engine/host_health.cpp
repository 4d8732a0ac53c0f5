#include "engine/host_health.h"

#include <fmt/core.h>

#include <algorithm>

namespace trimtab {

void HostHealth::succeeded() {
  ++successes_;
  failures_in_a_row_ = 0;
  pause_ = 0;
  until_ = 0;
}

void HostHealth::failed(Millis now, std::int64_t all_successes, const std::string& last_failure) {
  // Where trials have succeeded, a few failures in a row more likely come from their parameters.
  const std::int64_t tolerated = successes_ == 0 ? 3 : 10;
  if (++failures_in_a_row_ < tolerated || all_successes == successes_) return;
  set_aside(now,
            fmt::format("{} trials in a row failed there, while trials succeed on other hosts. The last failure: {}",
                        failures_in_a_row_, last_failure));
}

void HostHealth::set_aside(Millis now, const std::string& why) {
  constexpr Millis kFirstPause = 30'000;
  constexpr Millis kLongestPause = 3'600'000;
  if (now < until_) return;
  pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  until_ = now + pause_;
  reason_ = fmt::format("it is set aside for {}, since {}", format_duration(pause_), why);
}

void HostHealth::could_not_start(Millis now, const std::string& why) {
  if (now >= until_) ++failed_start_rounds_;
  start_failure_ = "a trial could not start there: " + why;
  set_aside(now, start_failure_);
}

std::string HostHealth::permanent_trouble() const {
  return !has_started_one_ && failed_start_rounds_ > 1 ? start_failure_ : "";
}

}  // namespace trimtab
