// The part of Hosts that counts slots, chooses the host for a trial, and explains why there is none.
#include <fmt/core.h>

#include <algorithm>

#include "engine/hosts.h"

namespace trimtab {
namespace {

constexpr std::int64_t kDefaultJobs = 4;

std::string name_of(const HostId& id) { return id.empty() ? "this machine" : id; }

}  // namespace

// The slots of a host that nothing else bounds. Without a bound, the first host to be reached would get every trial.
std::int64_t Hosts::even_share(const Host& host, const Spec& spec) const {
  const auto divided = [](std::int64_t whole, std::int64_t parts) { return (whole + parts - 1) / parts; };
  const auto pools = std::ranges::count_if(pools_, [](const Pool& pool) { return !pool.executor->retired; });
  const std::int64_t places = std::max<std::int64_t>(1, std::ssize(standing_) - troubled_ + pools);
  const std::int64_t gang = spec.workers.most(spec.space);
  return std::max(divided(spec.limits.concurrency.value_or(1) * gang, places),
                  divided(gang, std::ssize(host.executor->hosts)));
}

std::int64_t Hosts::slots_of(const Host& host, const Spec& spec) const {
  const auto fitting = host.facts ? capacity(*host.facts, spec.resources) : std::nullopt;
  if (host.slots) return std::min(*host.slots, fitting.value_or(*host.slots));
  return fitting ? *fitting : even_share(host, spec);
}

std::int64_t Hosts::slots_of(const Pool& pool) const {
  if (pool.executor->retired) return 0;
  return pool.executor->max_hosts.value_or(recorder_->spec().limits.concurrency.value_or(kDefaultJobs));
}

std::int64_t Hosts::slots() {
  if (!slots_) {
    slots_ = 0;
    for (const Host* host : standing_) *slots_ += host->trouble.empty() ? slots_of(*host) : 0;
    *slots_ /= recorder_->spec().workers.fewest(recorder_->spec().space);
    for (const Pool& pool : pools_) *slots_ += slots_of(pool);
  }
  return std::max<std::int64_t>(1, std::min(*slots_, recorder_->spec().limits.concurrency.value_or(*slots_)));
}

std::optional<double> Hosts::cpu_share(const Host& host) const {
  if (host.executor->on_demand || !host.facts) return std::nullopt;
  const Spec& spec = recorder_->spec();
  std::int64_t trials = slots_of(host);
  if (spec.limits.concurrency) trials = std::min(trials, *spec.limits.concurrency);
  trials *= recorder_->steps_at_once();
  return trials > 1 ? std::optional(host.facts->cpus / static_cast<double>(trials)) : std::nullopt;
}

PlacementResult Hosts::fit_on(const Host& host, const Occupancy& used) const {
  if (!host.trouble.empty()) return {.obstacle = host.trouble, .is_external = true};
  if (!host.connected || !host.facts)
    return {.obstacle = "it is being connected to", .is_external = true, .kind = WaitKind::kConnecting};
  PlacementResult fit = find_room(*host.facts, recorder_->spec().resources, used);
  if (fit.by_rank.empty()) return fit;
  if (const std::int64_t slots = slots_of(host); used.workers >= slots) {
    return {.obstacle =
                fmt::format("waiting for a running trial to end: {} has {}", name_of(host.id), count_of(slots, "slot")),
            .kind = WaitKind::kSlots};
  }
  Placement& placement = fit.by_rank.front();
  if (!host.id.empty())
    placement = {host.id, placement.gpus, placement.resources, host.executor->key, host.executor->needs_transfer};
  return fit;
}

void Hosts::note_obstacle(const Host& host, PlacementResult fit) {
  fit.is_external ? void(obstacles_[host.id] = std::move(fit)) : void(obstacles_.erase(host.id));
}

std::vector<Placement> Hosts::place_on_demand(AttemptKey key, std::int64_t size) const {
  const Pool* chosen = nullptr;
  const auto placement_on = [this](const HostId& host, const Pool& pool) {
    return Placement{host, {}, recorder_->spec().resources, pool.executor->key, pool.executor->needs_transfer};
  };
  for (const Pool& pool : pools_) {
    if (!pool.health.trouble(recorder_->now()).empty() || is_acquiring_hosts(pool) ||
        pool.is_backing_off(size, recorder_->now()))
      continue;
    for (const HostId& id : pool.idle) {
      if (hosts_.at(id).request.workers == size) return {static_cast<std::size_t>(size), placement_on(id, pool)};
    }
    if (pool.busy() < slots_of(pool) && (chosen == nullptr || pool.busy() < chosen->busy())) chosen = &pool;
  }
  if (chosen == nullptr) return {};
  const std::string& experiment_id = recorder_->experiment().configuration().experiment_id;
  const std::int64_t per_host = workers_per_host(*chosen->executor, size);
  std::vector<Placement> by_rank;
  by_rank.reserve(static_cast<std::size_t>(size));
  for (std::int64_t rank = 0; rank < size; ++rank)
    by_rank.push_back(placement_on(host_name_for(experiment_id, key.of_rank(rank - (rank % per_host))), *chosen));
  return by_rank;
}

PlacementResult Hosts::find_place(AttemptKey key, std::int64_t size, std::span<const HostId> near) {
  for (const HostId& id : near) {
    const Host* host = find(id);
    if (host == nullptr || !host->takes_trials()) continue;
    if (auto room = room_on(*host, size, host->occupancy); std::ssize(room) == size)
      return {.by_rank = std::move(room)};
  }
  if (size > 1) return find_gang_place(key, size);
  for (; !candidates_.empty(); candidates_.erase(candidates_.begin())) {
    const Host& host = hosts_.at(candidates_.begin()->second);
    PlacementResult fit = fit_on(host, host.occupancy);
    if (!fit.by_rank.empty()) return fit;
    note_obstacle(host, std::move(fit));
  }
  if (auto chosen = place_on_demand(key, size); !chosen.empty()) return {.by_rank = std::move(chosen)};
  return explain_wait();
}

std::vector<std::string> Hosts::describe_obstacles() const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const Pool& pool : pools_) {
    if (pool.executor->retired) continue;
    std::string why = pool.health.trouble(recorder_->now());
    if (why.empty() && is_acquiring_hosts(pool)) why = "the trial before it is still waiting for its hosts";
    if (why.empty() && pool.busy() < slots_of(pool)) why = pool.backoff.reason;
    if (why.empty()) why = fmt::format("all of its {} are taken", count_of(slots_of(pool), "slot"));
    parts.push_back(pool.executor->label + ": " + why);
  }
  std::for_each_n(obstacles_.begin(), std::min(obstacles_.size(), kMostNamed), [&parts](const auto& entry) {
    parts.push_back(name_of(entry.first) + ": " + entry.second.obstacle);
  });
  if (obstacles_.size() > kMostNamed) parts.push_back(fmt::format("and {} more", obstacles_.size() - kMostNamed));
  return parts;
}

WaitKind Hosts::kind_of_wait(WaitKind otherwise) const {
  for (const WaitKind kind : {WaitKind::kConnecting, WaitKind::kBusyGpu}) {
    if (std::ranges::any_of(obstacles_, [kind](const auto& entry) { return entry.second.kind == kind; })) return kind;
  }
  return otherwise;
}

PlacementResult Hosts::explain_wait() const {
  if (standing_.size() == 1 && pools_.empty() && (obstacles_.empty() || obstacles_.contains(kThisMachine))) {
    return fit_on(*standing_.front(), standing_.front()->occupancy);
  }
  std::vector<std::string> parts = describe_obstacles();
  if (const auto busy = std::ssize(standing_) - std::ssize(obstacles_); busy > 0) {
    parts.insert(parts.begin(),
                 fmt::format("this sweep's trials fill {}, until one of them ends", count_of(busy, "host")));
  }
  const auto is_troubled = [this](const Pool& pool) {
    return !pool.executor->retired && !pool.health.trouble(recorder_->now()).empty();
  };
  return {.obstacle = "waiting for a host: " + join(parts, "; "),
          .is_external = !obstacles_.empty() || std::ranges::any_of(pools_, is_troubled),
          .kind = kind_of_wait(WaitKind::kHosts)};
}

std::int64_t Hosts::unreachable_trials() const {
  std::set<TrialId> trials;
  for (const HostId& id : unreachable_) {
    for (const AttemptKey key : hosts_.at(id).workers) trials.insert(key.trial);
  }
  // While its platform gives no answer, an unreachable job shows only as pending.
  for (const auto& [id, host] : hosts_) {
    if (host.pending.empty() || host.connected || host.terminating) continue;
    for (const AttemptKey key : host.workers) {
      if (recorder_->experiment().run(key.trial).attempts.back().pid != 0) trials.insert(key.trial);
    }
  }
  return std::ssize(trials);
}

std::optional<std::string> Hosts::why_no_trial_can_run() const {
  std::string reasons;
  for (const Pool& pool : pools_) {
    if (pool.executor->retired) continue;
    if (pool.health.permanent_trouble().empty()) return std::nullopt;
    reasons += fmt::format("\n  {}: {}", pool.executor->label, pool.health.permanent_trouble());
  }
  const Spec& spec = recorder_->spec();
  const auto too_large = reasons.empty() ? why_gang_never_fits(spec.workers.fewest(spec.space), false) : std::nullopt;
  for (const Host* host : standing_) {
    const std::string lasting = host->health.permanent_trouble();
    const bool is_useless = !lasting.empty() || (host->facts ? never_fits(*host->facts, spec.resources).has_value()
                                                             : !host->unreachable.empty());
    if (!too_large && (!is_useless || (host->id.empty() && standing_.size() == 1 && reasons.empty())))
      return std::nullopt;
    if (is_useless) reasons += fmt::format("\n  {}: {}", name_of(host->id), lasting.empty() ? host->trouble : lasting);
  }
  if (too_large) return "not even the smallest trial can run: " + *too_large + reasons;
  return "no host can run a trial (`trimtab doctor` tries each step):" + reasons;
}

}  // namespace trimtab
