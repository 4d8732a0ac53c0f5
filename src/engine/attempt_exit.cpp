#include "engine/attempt_exit.h"

#include <algorithm>
#include <set>

namespace trimtab {
namespace {

// The kinds of exit, from the likeliest cause of the other workers' ends to the least likely.
enum class ExitKind : std::uint8_t { kHost, kTimeLimit, kFailure, kStop, kNone };

ExitKind kind_of(const Exit& exit) {
  switch (exit.cause) {
    case Exit::Cause::kLost:
    case Exit::Cause::kPreempted:
    case Exit::Cause::kHostTrouble:
    case Exit::Cause::kNoCheckpoint:
    case Exit::Cause::kDiskFull: return ExitKind::kHost;
    case Exit::Cause::kTimedOut: return ExitKind::kTimeLimit;
    case Exit::Cause::kStopped: return ExitKind::kStop;
    case Exit::Cause::kExited:
    case Exit::Cause::kSignaled:
    case Exit::Cause::kNotStarted: break;
  }
  return is_clean(exit) ? ExitKind::kNone : ExitKind::kFailure;
}

std::int64_t causing_rank(std::span<const WorkerEnd> by_rank, bool was_halted) {
  const auto kind = [](const WorkerEnd& end) { return kind_of(end.exit); };
  const auto first =
      std::ranges::min_element(by_rank, {}, [&](const auto& end) { return std::pair(kind(end), end.time); });
  if (kind(*first) == ExitKind::kNone) return 0;
  // Once one worker has been stopped, the others fail because it is missing.
  const auto stopped = std::ranges::find(by_rank, ExitKind::kStop, kind);
  if (!was_halted || stopped == by_rank.end() || kind(*first) < ExitKind::kFailure) return first - by_rank.begin();
  return is_clean(by_rank.front().exit) && kind(*first) == ExitKind::kStop ? 0 : stopped - by_rank.begin();
}

// Empty when some worker may have read everything.
std::vector<std::string> params_read_by_any(std::span<const WorkerEnd> by_rank) {
  std::set<std::string> names;
  for (const WorkerEnd& end : by_rank) {
    if (end.exit.params_read.empty()) return {};
    names.insert(end.exit.params_read.begin(), end.exit.params_read.end());
  }
  return {names.begin(), names.end()};
}

}  // namespace

AttemptExit combine_exits(std::span<const WorkerEnd> by_rank, bool was_halted) {
  auto cause = by_rank.begin() + causing_rank(by_rank, was_halted);
  AttemptExit ended{.exit = cause->exit, .time = std::ranges::max_element(by_rank, {}, &WorkerEnd::time)->time};
  // The order to stop a gang whose host is taken away may overtake the platform's own signal.
  const auto terminating =
      std::ranges::find_if(by_rank, [](const WorkerEnd& end) { return end.platform_exit.has_value(); });
  if (ended.exit.cause == Exit::Cause::kStopped && !was_halted && terminating != by_rank.end()) {
    cause = terminating;
    ended.exit = terminating->platform_exit.value_or(ended.exit);
  }
  ended.rank = cause - by_rank.begin();
  ended.exit.params_read = params_read_by_any(by_rank);
  const std::string& detail = ended.exit.detail;
  ended.is_shared = !detail.empty() && std::ranges::all_of(by_rank, [&detail](const WorkerEnd& end) {
    return end.exit.detail == detail || (end.platform_exit && end.platform_exit->detail == detail);
  });
  const auto finished = std::ranges::find_if(by_rank, is_clean, &WorkerEnd::exit);
  if (finished != by_rank.end() && finished != cause) ended.finished_rank = finished - by_rank.begin();
  return ended;
}

}  // namespace trimtab
