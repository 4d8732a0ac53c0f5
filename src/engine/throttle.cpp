#include "engine/throttle.h"

#include <fmt/core.h>

#include <algorithm>

namespace trimtab {
namespace {

// After this time more trials are tried again, since another program may have caused the shortage.
constexpr Millis kHoldBack = 5 * 60'000;
constexpr std::int64_t kMostFailedStarts = 3;

}  // namespace

void Throttle::note_trouble(const std::string& reason, std::int64_t running, Millis now) {
  reason_ = reason;
  room_ = std::max<std::int64_t>(running, 1);
  until_ = now + kHoldBack;
  if (running == 0) ++failed_starts_;
}

std::optional<std::string> Throttle::obstacle(std::int64_t running, Millis now) const {
  if (now >= until_ || running < room_) return std::nullopt;
  return fmt::format("waiting for a running trial to end, since a further one could not start: {}", reason_);
}

std::optional<std::string> Throttle::reason_to_give_up() const {
  if (failed_starts_ < kMostFailedStarts) return std::nullopt;
  return fmt::format(
      "no trial can start on this machine: {}. No trial counts as failed for this. Fix the cause, then run the same "
      "command again",
      reason_);
}

}  // namespace trimtab
