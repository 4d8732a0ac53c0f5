#pragma once
// What follows from an attempt's having several workers.
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/host_messages.h"

namespace trimtab {

// The ranks that share one host.
struct HostRanks {
  HostId host;
  std::int64_t first_rank = 0;
  std::int64_t workers = 0;
};

// In the order of the ranks.
std::vector<HostRanks> berths_of(const Attempt& attempt);

// Sets the worker's GPUs, and in a gang torchrun's variables. `address` is that of rank 0's host, if the config gives
// one.
void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address);

// Gives the worker its thread counts, as defaults: the CPUs that it asked for, or else its share of its host's. A
// worker that has its host to itself gets none.
void add_thread_counts(Launch& launch, const Spec& spec, const Attempt& attempt, std::int64_t rank,
                       std::optional<double> cpu_share);

struct WorkerEnd {
  Exit exit;
  Millis time = 0;
  std::optional<Exit> verdict;  // its platform's, if that takes the host away
};

inline bool is_clean(const Exit& exit) { return exit.cause == Exit::Cause::kExited && exit.code == 0; }

// How an attempt has ended.
struct Ending {
  Exit exit;
  std::int64_t rank = 0;   // whose exit that is: of the bad ones, that which brought the others about
  bool is_shared = false;  // the same befell all ranks, as when their job is preempted
  std::optional<std::int64_t> finished_rank;  // another, which exited with 0 by itself
  Millis time = 0;                            // of the last
};

Ending ending_of(std::span<const WorkerEnd> by_rank, bool was_halted);

}  // namespace trimtab
