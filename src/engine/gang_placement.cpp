// The part of Hosts that finds room for several workers at once.
#include <fmt/core.h>

#include <algorithm>

#include "engine/gang.h"
#include "engine/hosts.h"

namespace trimtab {
namespace {

using Room = std::vector<Placement>;  // on one host

// On as few hosts as may be, and else on the first ones.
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

}  // namespace

std::vector<Placement> Hosts::room_on(const Host& host, std::int64_t most) const {
  Room room;
  Occupancy used = host.occupancy;
  while (std::ssize(room) < most) {
    const Fit fit = fit_on(host, used);
    if (fit.by_rank.empty()) break;
    used.add(room.emplace_back(fit.by_rank.front()));
  }
  return room;
}

// The hosts of two executors may have no route to each other, so a gang stays within one.
Fit Hosts::find_gang_place(AttemptKey key, std::int64_t size) {
  std::map<const ExecutorTerms*, std::vector<Room>> rooms;
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    const Host& host = hosts_.at(next->second);
    Room room = room_on(host, size);
    if (room.empty()) note_obstacle(host, fit_on(host, host.occupancy));
    next = room.empty() ? candidates_.erase(next) : std::next(next);
    if (!room.empty()) rooms[host.terms].push_back(std::move(room));
  }
  std::int64_t most_room = 0;
  for (auto& [terms, of_executor] : rooms) {
    std::vector<Placement> chosen = fill_rooms(std::move(of_executor), static_cast<std::size_t>(size));
    if (std::ssize(chosen) == size) return {.by_rank = std::move(chosen)};
    most_room = std::max(most_room, std::ssize(chosen));
  }
  if (auto chosen = place_on_demand(key, size); !chosen.empty()) return {.by_rank = std::move(chosen)};
  if (most_room == 0) return explain_wait();
  Fit fit{
      .obstacle = fmt::format("waiting until there is room for all {} workers, where there is for {}", size, most_room),
      .outsider = !hindered_.empty() || recorder_->running().empty()};
  for (const std::string& part : hindrances()) fit.obstacle += "; " + part;
  return fit;
}

// The hosts get equal shares, but for the last.
std::int64_t Hosts::workers_per_host(const ExecutorTerms& terms, std::int64_t size) const {
  const Resources& wanted = recorder_->spec().resources;
  std::int64_t largest = 0;
  for (const HostFacts& node : terms.nodes) {
    if (!never_fits(node, wanted)) largest = std::max(largest, capacity(node, wanted).value_or(size));
  }
  const std::int64_t most = terms.workers_per_host.value_or(largest > 0 ? largest : size);
  const std::int64_t hosts = (size + most - 1) / most;
  return (size + hosts - 1) / hosts;
}

bool Hosts::is_gathering(const Pool& pool) const {
  if (!pool.latest_group) return false;
  const Trial& trial = recorder_->experiment().trial(pool.latest_group->trial);
  if (trial.open_attempt() == nullptr || trial.key() != *pool.latest_group || trial.attempts.back().pid != 0)
    return false;
  return std::ranges::any_of(berths_of(trial.attempts.back()),
                             [this](const Berth& berth) { return !hosts_.at(berth.host).facts; });
}

std::vector<std::pair<AttemptKey, std::string>> Hosts::overdue_gangs() const {
  std::vector<std::pair<AttemptKey, std::string>> overdue;
  for (const Pool& pool : pools_) {
    if (!pool.latest_group || !is_gathering(pool)) continue;
    const std::vector<Berth> berths =
        berths_of(recorder_->experiment().trial(pool.latest_group->trial).attempts.back());
    const auto has_waited = [&](const Berth& berth) {
      const Host& host = hosts_.at(berth.host);
      return host.facts && recorder_->now() >= host.reached_at + pool.terms->lost_after;
    };
    if (std::ranges::none_of(berths, has_waited)) continue;
    const Berth& late = *std::ranges::find_if(berths, [this](const Berth& one) { return !hosts_.at(one.host).facts; });
    overdue.emplace_back(pool.latest_group->of_rank(late.first_rank),
                         fmt::format("its host did not come within {} of another (executor.lost_after), so all were "
                                     "given back: {}",
                                     format_duration(pool.terms->lost_after), hosts_.at(late.host).pending));
  }
  return overdue;
}

std::optional<std::string> Hosts::never_holds(std::int64_t size, bool unreachable_may_come) const {
  if (size == 1 || std::ranges::any_of(pools_, [](const Pool& pool) { return !pool.terms->retired; }))
    return std::nullopt;
  std::map<const ExecutorTerms*, std::int64_t> room;
  std::int64_t most = 0;
  for (const Host* host : standing_) {
    if (!host->facts && (host->unreachable.empty() || unreachable_may_come)) return std::nullopt;
    if (host->facts && !never_fits(*host->facts, recorder_->spec().resources))
      most = std::max(most, room[host->terms] += slots_of(*host));
  }
  if (most >= size) return std::nullopt;
  return fmt::format("it has {} workers, and with these resources and slots no executor has room for more than {}",
                     size, most);
}

}  // namespace trimtab
