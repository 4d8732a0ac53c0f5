#pragma once
// What the platforms share in making statuses.
#include <optional>
#include <string>
#include <utility>

#include "executors/platform.h"

namespace trimtab {

inline HostStatus ended(Exit::Cause cause, std::string detail) {
  return {.phase = HostStatus::Phase::kEnded, .verdict = Exit{.cause = cause, .detail = std::move(detail)}};
}

// Whether `now` has to be reported, after `before` was.
inline bool is_news(const std::optional<HostStatus>& before, const HostStatus& now) {
  return !before || now.phase == HostStatus::Phase::kRequeued || now.phase != before->phase ||
         now.reason != before->reason || now.verdict.has_value() != before->verdict.has_value();
}

}  // namespace trimtab
