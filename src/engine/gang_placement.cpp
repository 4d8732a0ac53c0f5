// The part of Hosts that finds room for several workers at once.
#include <fmt/core.h>

#include <algorithm>

#include "engine/hosts.h"

namespace trimtab {
namespace {

using Room = std::vector<Placement>;  // the free places on one host

// Chooses `size` places on as few hosts as possible, and among equals on the first hosts.
std::vector<Placement> fill_rooms(std::vector<Room> rooms, std::size_t size) {
  std::vector<Placement> chosen;
  while (chosen.size() < size && !rooms.empty()) {
    const auto useful = [missing = size - chosen.size()](const Room& room) { return std::min(room.size(), missing); };
    const auto largest = std::ranges::max_element(rooms, {}, useful);
    largest->resize(useful(*largest));
    chosen.insert(chosen.end(), largest->begin(), largest->end());
    rooms.erase(largest);
  }
  return chosen;
}

// How many workers each of the machines behind an executor holds. A worker that asks for no CPUs counts as taking one.
std::vector<std::int64_t> room_on_nodes(const ExecutorInfo& executor, Resources each) {
  if (executor.from_options.gpus > 0) each.gpus = executor.from_options.gpus;
  if (executor.from_options.cpus > 0) each.cpus = executor.from_options.cpus;
  if (each.cpus == 0) each.cpus = 1;
  std::vector<std::int64_t> rooms;
  rooms.reserve(executor.nodes.size());
  for (const HostFacts& node : executor.nodes)
    rooms.push_back(never_fits(node, each) ? 0 : capacity(node, each).value_or(1));
  return rooms;
}

}  // namespace

std::vector<Placement> Hosts::room_on(const Host& host, std::int64_t most, Occupancy used) const {
  Room room;
  while (std::ssize(room) < most) {
    const PlacementResult fit = fit_on(host, used);
    if (fit.by_rank.empty()) break;
    used.add(room.emplace_back(fit.by_rank.front()));
  }
  return room;
}

// The hosts of two executors may have no route to each other, so a gang stays within one.
PlacementResult Hosts::find_gang_place(AttemptKey key, std::int64_t size) {
  std::vector<const Host*> hosts;
  hosts.reserve(candidates_.size());
  for (const auto& [workers, id] : candidates_) hosts.push_back(&hosts_.at(id));
  std::ranges::sort(hosts, {}, [](const Host* host) { return std::pair(host->workers.size(), host->position); });
  std::map<const ExecutorInfo*, std::vector<Room>> rooms;
  for (const Host* host : hosts) {
    if (Room room = room_on(*host, size, host->occupancy); !room.empty()) {
      rooms[host->executor].push_back(std::move(room));
    } else {
      note_obstacle(*host, fit_on(*host, host->occupancy));
      candidates_.erase({host->workers.size(), host->id});
    }
  }
  std::int64_t most_room = 0;
  for (auto& [executor, of_executor] : rooms) {
    std::vector<Placement> chosen = fill_rooms(std::move(of_executor), static_cast<std::size_t>(size));
    if (std::ssize(chosen) == size) return {.by_rank = std::move(chosen)};
    most_room = std::max(most_room, std::ssize(chosen));
  }
  if (auto chosen = place_on_demand(key, size); !chosen.empty()) return {.by_rank = std::move(chosen)};
  if (most_room == 0) return explain_wait();
  PlacementResult fit{
      .obstacle = fmt::format("waiting until there is room for all {} workers, where there is for {}", size, most_room),
      .is_external = !obstacles_.empty() || recorder_->running().empty(),
      .kind = kind_of_wait(WaitKind::kOther)};
  for (const std::string& part : describe_obstacles()) fit.obstacle += "; " + part;
  return fit;
}

// Each host gets an equal share of the workers, except that the last may get fewer.
std::int64_t Hosts::workers_per_host(const ExecutorInfo& executor, std::int64_t size) const {
  if (size == 1) return 1;
  const std::vector<std::int64_t> rooms = room_on_nodes(executor, recorder_->spec().resources);
  const std::int64_t largest = rooms.empty() ? 0 : std::ranges::max(rooms);
  const std::int64_t most = executor.workers_per_host.value_or(largest > 0 ? largest : size);
  const std::int64_t hosts = (size + most - 1) / most;
  return (size + hosts - 1) / hosts;
}

bool Hosts::is_acquiring_hosts(const Pool& pool) const {
  if (!pool.latest_group) return false;
  const Trial& trial = recorder_->experiment().run(pool.latest_group->trial);
  if (trial.open_attempt() == nullptr || trial.key() != *pool.latest_group || trial.attempts.back().pid != 0)
    return false;
  return std::ranges::any_of(ranks_by_host(trial.attempts.back()),
                             [this](const HostRanks& ranks) { return !hosts_.at(ranks.host).facts; });
}

// While other trials of the sweep run, they may be what is in the way, so the gang asks again at once and no trial
// passes it. The gang backs off only once it has waited in vain with nothing else running.
std::vector<std::pair<AttemptKey, std::string>> Hosts::overdue_gangs() {
  std::vector<std::pair<AttemptKey, std::string>> overdue;
  for (Pool& pool : pools_) {
    if (!pool.latest_group || !is_acquiring_hosts(pool)) continue;
    const AttemptKey key = *pool.latest_group;
    const Attempt& attempt = recorder_->experiment().run(key.trial).attempts.back();
    const std::vector<HostRanks> by_host = ranks_by_host(attempt);
    const Millis long_ago = recorder_->now() - pool.executor->lost_after;
    const bool wastes_a_host = std::ranges::any_of(by_host, [&](const HostRanks& ranks) {
      const Host& host = hosts_.at(ranks.host);
      return host.facts && host.reached_at <= long_ago;
    });
    const bool waited_alone = pool.busy() == 1 && pool.unchanged_since <= long_ago;
    const Spec& spec = recorder_->spec();
    if (!wastes_a_host && !(waited_alone && spec.workers.fewest(spec.space) < attempt.size())) continue;
    // A host from an earlier run may be running rank 0 already, unless its platform says that it has not started.
    const auto late = std::ranges::find_if(by_host, [&](const HostRanks& one) {
      return !hosts_.at(one.host).facts && (attempt.started >= run_began_ || !hosts_.at(one.host).pending.empty());
    });
    if (late == by_host.end()) continue;
    const std::string& pending = hosts_.at(late->host).pending;
    overdue.emplace_back(key.of_rank(late->first_rank),
                         fmt::format("this worker's host did not start within {} (executor.lost_after), so all of the "
                                     "trial's hosts were given back: {}",
                                     format_duration(pool.executor->lost_after), pending));
    if (waited_alone && !pool.is_backing_off(attempt.size(), recorder_->now()))
      begin_backoff(pool, attempt.size(), pending);
  }
  return overdue;
}

void Hosts::begin_backoff(Pool& pool, std::int64_t size, const std::string& why) {
  constexpr Millis kLongestInWaits = 8;
  const Millis wait = pool.executor->lost_after;
  const Millis length = std::clamp(2 * pool.backoff.length, wait, kLongestInWaits * wait);
  pool.backoff = {.size = size,
                  .length = length,
                  .until = recorder_->now() + length,
                  .reason = fmt::format("it did not grant hosts for {} workers, and is asked again after {} ({})", size,
                                        format_duration(length), why)};
  timers_.emplace(pool.backoff.until, kThisMachine);
}

std::optional<std::string> Hosts::why_gang_must_wait(std::int64_t size) const {
  constexpr std::size_t kMostNamed = 3;
  if (size == 1) return std::nullopt;
  std::vector<std::string> causes;
  for (const Pool& pool : pools_) {
    if (pool.executor->retired) continue;
    std::string why =
        pool.is_backing_off(size, recorder_->now()) ? pool.backoff.reason : pool.health.trouble(recorder_->now());
    if (why.empty()) return std::nullopt;
    causes.push_back(pool.executor->label + ": " + why);
  }
  std::map<const ExecutorInfo*, std::int64_t> room;
  std::int64_t most = 0;
  for (const Host* host : standing_) {
    if (host->trouble.empty() && (!host->connected || !host->facts)) return std::nullopt;
    const Room own = room_on(*host, size, {});
    most = std::max(most, room[host->executor] += std::ssize(own));
    if (most >= size) return std::nullopt;
    Occupancy filled;
    for (const Placement& placement : own) filled.add(placement);
    if (const PlacementResult fit = fit_on(*host, filled); fit.is_external && causes.size() < kMostNamed)
      causes.push_back(host->id.empty() ? fit.obstacle : host->id + ": " + fit.obstacle);
  }
  if (!standing_.empty()) causes.insert(causes.begin(), fmt::format("the hosts have room for only {}", most));
  return join(causes, "; ");
}

std::int64_t Hosts::most_workers(const Spec& spec, std::int64_t enough, bool unreachable_may_come) const {
  std::map<const ExecutorInfo*, std::int64_t> room;
  for (const Pool& pool : pools_) {
    if (pool.executor->retired) continue;
    if (pool.executor->nodes.empty()) return enough;
    for (const std::int64_t on_node : room_on_nodes(*pool.executor, spec.resources)) room[pool.executor] += on_node;
  }
  for (const Host* host : standing_) {
    if (!host->facts && (host->unreachable.empty() || unreachable_may_come)) return enough;
    if (host->facts && spec.resources.gpus > 0 && !host->was_asked_for_gpus) return enough;
    if (host->facts && !never_fits(*host->facts, spec.resources)) room[host->executor] += slots_of(*host, spec);
  }
  std::int64_t most = 0;
  for (const auto& [executor, workers] : room) most = std::max(most, workers);
  return std::min(most, enough);
}

// An on-demand executor is never ruled out here, since only its platform knows which jobs it will grant.
std::optional<std::string> Hosts::why_gang_never_fits(std::int64_t size, bool unreachable_may_come) const {
  if (size == 1 || std::ranges::any_of(pools_, [](const Pool& pool) { return !pool.executor->retired; }))
    return std::nullopt;
  const std::int64_t most = most_workers(recorder_->spec(), size, unreachable_may_come);
  if (most == size) return std::nullopt;
  return fmt::format(
      "the trial has {} workers, and with these resources and slots no executor has room for more than {}", size, most);
}

std::optional<std::string> Hosts::objection_to(const Spec& changed) const {
  const std::int64_t largest = changed.workers.most(changed.space);
  const std::int64_t room = most_workers(changed, largest, true);
  // Where the number of workers is searched, the largest gang may not have fitted before the change either.
  const bool loses_some = room < most_workers(recorder_->spec(), largest, true);
  if (room >= changed.workers.fewest(changed.space) && !loses_some) return std::nullopt;
  if (room > 0) {
    return fmt::format(
        "a trial with {} workers could never start: with these resources and slots no executor has room "
        "for more than {}",
        largest, room);
  }
  for (const Host* host : standing_) {
    if (const auto why = host->facts ? never_fits(*host->facts, changed.resources) : std::nullopt)
      return "no trial could ever start: " + *why + (standing_.size() > 1 ? ", and no other host has enough" : "");
  }
  return "no trial could ever start: no node of the partition has these resources";
}

}  // namespace trimtab
