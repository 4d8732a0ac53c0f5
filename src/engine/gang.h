#pragma once
// How the workers of an attempt are spread over hosts, and the environment variables that each worker gets.
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/host_messages.h"

namespace trimtab {

// The consecutive ranks of an attempt that share one host.
struct HostRanks {
  HostId host;
  std::int64_t first_rank = 0;
  std::int64_t workers = 0;
};

// The attempt's hosts, in the order of the ranks.
std::vector<HostRanks> berths_of(const Attempt& attempt);

// Sets the worker's visible GPUs, and in a gang the variables that torchrun would set. `address` is that of rank 0's
// host, if the config gives one.
void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address);

// Gives the worker its thread counts, as defaults: the CPUs that it asked for, or else its share of its host's. A
// worker that has its host to itself gets none.
void add_thread_counts(Launch& launch, const Spec& spec, const Attempt& attempt, std::int64_t rank,
                       std::optional<double> cpu_share);

// How and when one worker ended.
struct WorkerEnd {
  Exit exit;
  Millis time = 0;
  std::optional<Exit> verdict;  // the platform's account, if it takes the host away
};

inline bool is_clean(const Exit& exit) { return exit.cause == Exit::Cause::kExited && exit.code == 0; }

// How an attempt ended, with the ends of all its workers combined into one.
struct Ending {
  Exit exit;
  // The worker whose exit this is: of those that failed, the likeliest cause of the others' ends.
  std::int64_t rank = 0;
  bool is_shared = false;  // all workers ended the same way, as when their job is preempted
  std::optional<std::int64_t> finished_rank;  // another worker, which exited with 0 by itself
  Millis time = 0;  // when the last worker ended
};

Ending ending_of(std::span<const WorkerEnd> by_rank, bool was_halted);

}  // namespace trimtab
