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
std::vector<std::string> visible_gpus(const Attempt& attempt, const HostRanks& berth, std::int64_t own_rank) {
  std::vector<std::string> all;
  for (std::int64_t rank = berth.first_rank; rank < berth.first_rank + berth.workers; ++rank) {
    const std::vector<std::string>& gpus = attempt.worker(rank).placement.gpus;
    all.insert(all.end(), gpus.begin(), gpus.end());
  }
  return std::set(all.begin(), all.end()).size() == all.size() ? all : attempt.worker(own_rank).placement.gpus;
}

// The kinds of exit, from the likeliest cause of the other workers' ends to the least likely.
enum class Blame : std::uint8_t { kHost, kTimeLimit, kFailure, kStop, kNone };

Blame blame_for(const Exit& exit) {
  switch (exit.cause) {
    case Exit::Cause::kLost:
    case Exit::Cause::kPreempted:
    case Exit::Cause::kHostTrouble:
    case Exit::Cause::kNoCheckpoint:
    case Exit::Cause::kDiskFull: return Blame::kHost;
    case Exit::Cause::kTimedOut: return Blame::kTimeLimit;
    case Exit::Cause::kStopped: return Blame::kStop;
    case Exit::Cause::kExited:
    case Exit::Cause::kSignaled:
    case Exit::Cause::kNotStarted: break;
  }
  return is_clean(exit) ? Blame::kNone : Blame::kFailure;
}

std::int64_t decisive_rank(std::span<const WorkerEnd> by_rank, bool was_halted) {
  const auto blame = [](const WorkerEnd& end) { return blame_for(end.exit); };
  const auto first =
      std::ranges::min_element(by_rank, {}, [&](const auto& end) { return std::pair(blame(end), end.time); });
  if (blame(*first) == Blame::kNone) return 0;
  // Once one worker has been stopped, the others fail because it is missing.
  const auto stopped = std::ranges::find(by_rank, Blame::kStop, blame);
  if (!was_halted || stopped == by_rank.end() || blame(*first) < Blame::kFailure) return first - by_rank.begin();
  return is_clean(by_rank.front().exit) && blame(*first) == Blame::kStop ? 0 : stopped - by_rank.begin();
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

std::vector<HostRanks> berths_of(const Attempt& attempt) {
  std::vector<HostRanks> berths;
  for (std::int64_t rank = 0; rank < attempt.size(); ++rank) {
    const HostId& host = host_of(attempt.worker(rank).placement);
    if (berths.empty() || berths.back().host != host) berths.push_back({.host = host, .first_rank = rank});
    ++berths.back().workers;
  }
  return berths;
}

void add_worker_variables(Launch& launch, const Attempt& attempt, AttemptKey key, const std::string& address) {
  const std::vector<HostRanks> berths = berths_of(attempt);
  const Placement& placement = attempt.worker(key.rank).placement;
  const auto berth = std::ranges::find(berths, host_of(placement), &HostRanks::host);
  if (!placement.gpus.empty())
    launch.env.push_back({"CUDA_VISIBLE_DEVICES", join(visible_gpus(attempt, *berth, key.rank), ",")});
  if (!attempt.is_gang) return;

  launch.in_gang = true;
  const std::int64_t cards = cards_for(berth->workers, placement.resources);
  if (placement.gpus.empty() && cards < berth->workers) launch.shared_cards = cards;
  const auto set = [&launch](std::initializer_list<const char*> names, std::int64_t number) {
    for (const char* name : names) launch.env.push_back({name, std::to_string(number)});
  };
  set({"RANK", "ROLE_RANK"}, key.rank);
  set({"WORLD_SIZE", "ROLE_WORLD_SIZE"}, attempt.size());
  set({"LOCAL_RANK"}, key.rank - berth->first_rank);
  set({"LOCAL_WORLD_SIZE"}, berth->workers);
  set({"GROUP_RANK"}, berth - berths.begin());
  set({"GROUP_WORLD_SIZE"}, std::ssize(berths));
  // This variable tells Lightning and others not to start workers themselves.
  launch.env.push_back({"TORCHELASTIC_RUN_ID", key.of_rank(0).text()});
  if (key.rank > 0) {
    const std::size_t colon = attempt.meeting_point.rfind(':');
    launch.env.push_back({"MASTER_ADDR", attempt.meeting_point.substr(0, colon)});
    launch.env.push_back({"MASTER_PORT", attempt.meeting_point.substr(colon + 1)});
  } else if (berths.size() == 1 || !address.empty()) {
    launch.env.push_back({"MASTER_ADDR", berths.size() == 1 ? "127.0.0.1" : address});
  }
}

void add_thread_counts(Launch& launch, const Spec& spec, const Attempt& attempt, std::int64_t rank,
                       std::optional<double> cpu_share) {
  const Placement& placement = attempt.worker(rank).placement;
  const std::vector<HostRanks> berths = berths_of(attempt);
  std::optional<double> cpus = cpu_share;
  if (placement.resources.cpus > 0) {
    cpus = placement.resources.cpus;
  } else if (std::ranges::find(berths, host_of(placement), &HostRanks::host)->workers > 1) {
    cpus = 1;  // as under torchrun
  }
  if (!cpus) return;
  const std::string threads = format_number(std::max(1.0, std::floor(*cpus)));
  const bool user_set_threads = shell_sets_openmp_threads(spec);
  for (const std::string_view name : kThreadVariables) {
    if (!user_set_threads || !follows_openmp(name)) launch.env_defaults.push_back({std::string(name), threads});
  }
}

Ending ending_of(std::span<const WorkerEnd> by_rank, bool was_halted) {
  auto decisive = by_rank.begin() + decisive_rank(by_rank, was_halted);
  Ending ending{.exit = decisive->exit, .time = std::ranges::max_element(by_rank, {}, &WorkerEnd::time)->time};
  // The order to stop a gang whose host is taken away may overtake the platform's own signal.
  const auto doomed = std::ranges::find_if(by_rank, [](const WorkerEnd& end) { return end.verdict.has_value(); });
  if (ending.exit.cause == Exit::Cause::kStopped && !was_halted && doomed != by_rank.end()) {
    decisive = doomed;
    ending.exit = doomed->verdict.value_or(ending.exit);
  }
  ending.rank = decisive - by_rank.begin();
  ending.exit.params_read = params_read_by_any(by_rank);
  const std::string& detail = ending.exit.detail;
  ending.is_shared = !detail.empty() && std::ranges::all_of(by_rank, [&detail](const WorkerEnd& end) {
    return end.exit.detail == detail || (end.verdict && end.verdict->detail == detail);
  });
  const auto finished = std::ranges::find_if(by_rank, is_clean, &WorkerEnd::exit);
  if (finished != by_rank.end() && finished != decisive) ending.finished_rank = finished - by_rank.begin();
  return ending;
}

}  // namespace trimtab
