#include "engine/gang.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/thread_variables.h"

namespace trimtab {
namespace {

// The agent sees only the environment that it starts the shell with, and not what the shell then sets.
bool shell_sets_openmp_threads(const Spec& spec) {
  const std::string assignment = std::string(kOpenMpThreads) + "=";
  const auto assigns = [&assignment](const std::string& text) { return text.find(assignment) != std::string::npos; };
  return assigns(spec.command.line) || std::ranges::any_of(spec.command.words, assigns) ||
         std::ranges::any_of(spec.setup, assigns);
}

// As under torchrun, the workers of a host see all their GPUs, and LOCAL_RANK picks one. CUDA takes no list that names
// a GPU twice, so workers that share a GPU see only their own.
std::vector<std::string> visible_gpus(const Attempt& attempt, const HostRanks& ranks, std::int64_t own_rank) {
  std::vector<std::string> all;
  for (std::int64_t rank = ranks.first_rank; rank < ranks.first_rank + ranks.workers; ++rank) {
    const std::vector<std::string>& gpus = attempt.worker(rank).placement.gpus;
    all.insert(all.end(), gpus.begin(), gpus.end());
  }
  return std::set(all.begin(), all.end()).size() == all.size() ? all : attempt.worker(own_rank).placement.gpus;
}

}  // namespace

std::vector<HostRanks> ranks_by_host(const Attempt& attempt) {
  std::vector<HostRanks> by_host;
  for (std::int64_t rank = 0; rank < attempt.size(); ++rank) {
    const HostId& host = host_of(attempt.worker(rank).placement);
    if (by_host.empty() || by_host.back().host != host) by_host.push_back({.host = host, .first_rank = rank});
    ++by_host.back().workers;
  }
  return by_host;
}

void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address) {
  const std::vector<HostRanks> by_host = ranks_by_host(attempt);
  const Placement& placement = attempt.worker(key.rank).placement;
  const auto ranks = std::ranges::find(by_host, host_of(placement), &HostRanks::host);
  if (!placement.gpus.empty())
    launch.env.push_back({"CUDA_VISIBLE_DEVICES", join(visible_gpus(attempt, *ranks, key.rank), ",")});
  if (!attempt.is_gang) return;

  launch.in_gang = true;
  const std::int64_t gpus = gpus_for(ranks->workers, placement.resources);
  if (placement.gpus.empty() && gpus < ranks->workers) launch.shared_cards = gpus;
  const auto set = [&launch](std::initializer_list<const char*> names, std::int64_t number) {
    for (const char* name : names) launch.env.push_back({name, std::to_string(number)});
  };
  set({"RANK", "ROLE_RANK"}, key.rank);
  set({"WORLD_SIZE", "ROLE_WORLD_SIZE"}, attempt.size());
  set({"LOCAL_RANK"}, key.rank - ranks->first_rank);
  set({"LOCAL_WORLD_SIZE"}, ranks->workers);
  set({"GROUP_RANK"}, ranks - by_host.begin());
  set({"GROUP_WORLD_SIZE"}, std::ssize(by_host));
  // This variable tells Lightning and others not to start workers themselves.
  launch.env.push_back({"TORCHELASTIC_RUN_ID", key.of_rank(0).text()});
  if (key.rank > 0) {
    const std::size_t colon = attempt.meeting_point.rfind(':');
    launch.env.push_back({"MASTER_ADDR", attempt.meeting_point.substr(0, colon)});
    launch.env.push_back({"MASTER_PORT", attempt.meeting_point.substr(colon + 1)});
  } else if (by_host.size() == 1 || !address.empty()) {
    launch.env.push_back({"MASTER_ADDR", by_host.size() == 1 ? "127.0.0.1" : address});
  }
}

void add_thread_counts(Launch& launch, const Spec& spec, const Attempt& attempt, std::int64_t rank,
                       std::optional<double> cpu_share) {
  const Placement& placement = attempt.worker(rank).placement;
  const std::vector<HostRanks> by_host = ranks_by_host(attempt);
  std::optional<double> cpus = cpu_share;
  if (placement.resources.cpus > 0) {
    cpus = placement.resources.cpus;
  } else if (std::ranges::find(by_host, host_of(placement), &HostRanks::host)->workers > 1) {
    cpus = 1;  // as under torchrun
  }
  if (!cpus) return;
  const std::string threads = format_number(std::max(1.0, std::floor(*cpus)));
  const bool user_set_threads = shell_sets_openmp_threads(spec);
  for (const std::string_view name : kThreadVariables) {
    if (!user_set_threads || !follows_openmp(name)) launch.env_defaults.push_back({std::string(name), threads});
  }
}

}  // namespace trimtab
