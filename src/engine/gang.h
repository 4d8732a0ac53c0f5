#pragma once
// How the workers of an attempt are spread over hosts, and the environment variables that each worker gets.
#include <optional>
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
std::vector<HostRanks> ranks_by_host(const Attempt& attempt);

// Sets the worker's visible GPUs, and in a gang the variables that torchrun would set. `address` is that of rank 0's
// host, if the config gives one.
void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address);

// Gives the worker its thread counts, as defaults: the CPUs that it asked for, or else its share of its host's. A
// worker that has its host to itself gets none.
void add_thread_counts(Launch& launch, const Spec& spec, const Attempt& attempt, std::int64_t rank,
                       std::optional<double> cpu_share);

}  // namespace trimtab
