#pragma once
// Combines the ends of an attempt's workers into one exit, which names the worker that was the cause.
#include <optional>
#include <span>

#include "core/agent_messages.h"

namespace trimtab {

// How and when one worker ended.
struct WorkerEnd {
  Exit exit;
  Millis time = 0;
  std::optional<Exit> platform_exit;  // the platform's account, if it takes the host away
};

inline bool is_clean(const Exit& exit) { return exit.cause == Exit::Cause::kExited && exit.code == 0; }

// How an attempt ended, with the ends of all its workers combined into one.
struct AttemptExit {
  Exit exit;
  // The worker whose exit this is. Of the workers that failed, it is the likeliest cause of the others' ends.
  std::int64_t rank = 0;
  bool is_shared = false;                     // all workers ended the same way, as when their job is preempted
  std::optional<std::int64_t> finished_rank;  // another worker, which exited with 0 by itself
  Millis time = 0;                            // when the last worker ended
};

AttemptExit combine_exits(std::span<const WorkerEnd> by_rank, bool was_halted);

}  // namespace trimtab
