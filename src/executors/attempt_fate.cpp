#include "executors/attempt_fate.h"

#include <algorithm>

#include "agent/protocol/home.h"
#include "agent/protocol/wire.h"
#include "core/error.h"
#include "core/json.h"
#include "executors/executor.h"
#include "os/file.h"

namespace trimtab {
namespace {

// The time of the spool's last record, if that is an Exit.
std::optional<Millis> time_of_exit(const os::File& spool) try {
  constexpr std::int64_t kLongestExit = 64 << 10;
  const std::int64_t size = spool.size();
  std::string tail(static_cast<std::size_t>(std::min(size, kLongestExit)), '\0');
  tail.resize(spool.read_at(size - std::ssize(tail), tail));
  if (!tail.ends_with('\n')) return std::nullopt;
  tail.pop_back();
  const AttemptRecord last = wire::record_from_value(parse_json(tail.substr(tail.rfind('\n') + 1)));
  return std::holds_alternative<Exit>(last.body) ? std::optional(last.time) : std::nullopt;
} catch (const FormatError&) {
  return std::nullopt;
}

AttemptFate fate_of_worker(const std::string& state_dir, AttemptKey key) try {
  constexpr std::int64_t kNanosPerMilli = 1'000'000;
  if (const auto ended = time_of_exit(os::File::open_to_read(state_dir + "/" + agent::home::spool(key))))
    return {AttemptFate::Kind::kEnded, *ended};
  if (const auto outcome = os::file_info(state_dir + "/" + agent::home::outcome(key)))
    return {AttemptFate::Kind::kEnded, outcome->modified_ns / kNanosPerMilli};
  return {agent_is_alive(state_dir) ? AttemptFate::Kind::kRunning : AttemptFate::Kind::kUnknown};
} catch (const os::Error&) {
  return {};
}

}  // namespace

AttemptFate read_attempt_fate(const std::string& state_dir, AttemptKey key, std::int64_t workers) {
  AttemptFate whole{AttemptFate::Kind::kEnded};
  for (std::int64_t rank = 0; rank < workers; ++rank) {
    const AttemptFate worker = fate_of_worker(state_dir, key.of_rank(rank));
    whole = {std::max(whole.kind, worker.kind), std::max(whole.ended, worker.ended)};
  }
  return whole;
}

}  // namespace trimtab
