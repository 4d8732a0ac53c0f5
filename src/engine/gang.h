#pragma once
// What follows from an attempt's having several workers.
#include <span>
#include <string>
#include <vector>

#include "core/host_messages.h"

namespace trimtab {

// The ranks that share one host.
struct Berth {
  HostId host;
  std::int64_t first_rank = 0;
  std::int64_t workers = 0;
};

// In the order of the ranks.
std::vector<Berth> berths_of(const Attempt& attempt);

// Sets the worker's GPUs and thread counts, and in a gang torchrun's variables. `address` is that of rank 0's host, if
// the config gives one.
void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address);

struct WorkerEnd {
  Exit exit;
  Millis time = 0;
};

inline bool is_clean(const Exit& exit) { return exit.cause == Exit::Cause::kExited && exit.code == 0; }

// The rank whose end is the attempt's: of the bad ones, that which brought the others about.
std::int64_t decisive_rank(std::span<const WorkerEnd> by_rank, bool was_halted);

}  // namespace trimtab
