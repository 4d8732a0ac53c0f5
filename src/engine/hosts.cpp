#include "engine/hosts.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/ranking.h"
#include "engine/attempt_exit.h"

namespace trimtab {
namespace {

// How long an on-demand host that is kept for further trials waits for one.
constexpr Millis kLongestIdle = 10'000;

bool is_same_size(const Resources& one, const Resources& other) {
  return one.gpus == other.gpus && one.cpus == other.cpus && one.memory_bytes == other.memory_bytes;
}

}  // namespace

Hosts::Hosts(Recorder& recorder, std::vector<ExecutorInfo> executors)
    : recorder_(&recorder), executors_(std::move(executors)) {
  for (const ExecutorInfo& executor : executors_) {
    if (executor.on_demand) pools_.push_back({.executor = &executor});
    for (const auto& [id, slots, address] : executor.hosts) {
      const auto [entry, is_new] = hosts_.try_emplace(
          id, Host{.id = id, .executor = &executor, .slots = slots, .address = address, .position = standing_.size()});
      if (is_new && !executor.retired) standing_.push_back(&entry->second);
    }
  }
  for (const TrialId id : recorder.running()) {
    const Trial& trial = recorder.experiment().run(id);
    const Attempt& attempt = trial.attempts.back();
    for (const HostRanks& ranks : ranks_by_host(attempt)) {
      if (find(ranks.host) != nullptr) continue;
      const std::string& experiment_id = recorder.experiment().configuration().experiment_id;
      const bool is_own = ranks.host == host_name_for(experiment_id, trial.key().of_rank(ranks.first_rank));
      open(trial, ranks, attempt.next_record > 0 || !is_own);
    }
    occupy(trial);
  }
  refresh_all();
}

Host* Hosts::find(const HostId& id) {
  const auto found = hosts_.find(id);
  return found == hosts_.end() ? nullptr : &found->second;
}

void Hosts::open(const Trial& trial, const HostRanks& ranks, bool was_used) {
  const Placement& placement = trial.attempts.back().placement;
  const auto pool = std::ranges::find(pools_, placement.executor, [](const Pool& one) { return one.executor->key; });
  require(pool != pools_.end(), "an open attempt's executor is known");
  OpenHost order{placement.executor, placement.resources, was_used, ranks.workers};
  if (const std::vector<HostRanks> by_host = ranks_by_host(trial.attempts.back()); by_host.size() > 1) {
    std::ranges::transform(by_host, std::back_inserter(order.group), &HostRanks::host);
    if (!pool->executor->grants_groups) pool->latest_group = trial.key();
  }
  if (ranks.first_rank == 0) ++pool->open;
  pool->unchanged_since = recorder_->now();
  if (!order.group.empty()) timers_.emplace(recorder_->now() + pool->executor->lost_after, ranks.host);
  // Make room by closing an idle host. That host is of another size, or the trial would have been placed on it.
  if (pool->open > slots_of(*pool) && !pool->idle.empty()) close(hosts_.at(*pool->idle.begin()));
  recorder_->order(ranks.host, order);
  hosts_[ranks.host] = {.id = ranks.host, .executor = pool->executor, .request = std::move(order)};
}

void Hosts::close(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.executor, &Pool::executor);
  if (host.request.group.empty() || host.request.group.front() == host.id) --pool.open;
  pool.idle.erase(host.id);
  unreachable_.erase(host.id);
  recorder_->order(host.id, CloseHost{});
  hosts_.erase(HostId(host.id));
}

void Hosts::occupy(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  for (const HostRanks& ranks : ranks_by_host(attempt)) {
    if (find(ranks.host) == nullptr) open(trial, ranks, false);
    Host& host = hosts_.at(ranks.host);
    candidates_.erase({host.workers.size(), host.id});
    for (std::int64_t rank = ranks.first_rank; rank < ranks.first_rank + ranks.workers; ++rank) {
      host.workers.insert(trial.key().of_rank(rank));
      host.occupancy.add(attempt.worker(rank).placement);
    }
    host.will_restart = false;
    refresh(host);
  }
}

void Hosts::vacate(const Trial& trial, std::int64_t rank, const Exit& exit) {
  const Attempt& attempt = trial.attempts.back();
  if (const auto pool = std::ranges::find(pools_, of(trial, 0).executor, &Pool::executor); pool != pools_.end()) {
    pool->unchanged_since = recorder_->now();
    if (attempt.pid != 0 && attempt.size() >= pool->backoff.size) pool->backoff = {};
  }
  for (const HostRanks& ranks : ranks_by_host(attempt)) {
    Host& host = hosts_.at(ranks.host);
    const bool is_responsible = host.workers.contains(trial.key().of_rank(rank)) || is_clean(exit);
    candidates_.erase({host.workers.size(), host.id});
    for (std::int64_t own = ranks.first_rank; own < ranks.first_rank + ranks.workers; ++own) {
      host.workers.erase(trial.key().of_rank(own));
      host.occupancy.remove(attempt.worker(own).placement);
    }
    host.idle_since = recorder_->now();
    if (is_responsible) update_health(host, trial, exit);
    refresh(host);
  }
}

void Hosts::update_health(Host& host, const Trial& trial, const Exit& exit) {
  const auto pool = std::ranges::find(pools_, host.executor, &Pool::executor);
  HostHealth& health = pool != pools_.end() ? pool->health : host.health;
  const AttemptEnd end = trial.attempts.back().end.value_or(AttemptEnd{});
  if (exit.cause != Exit::Cause::kHostTrouble && trial.attempts.back().pid != 0) health.note_start();
  if (has_result(trial, recorder_->spec()) || trial.state == TrialState::kPaused) {
    ++successes_;
    health.succeeded();
  } else if (exit.cause == Exit::Cause::kDiskFull && host.executor->needs_transfer) {
    health.set_aside(recorder_->now(), exit.detail);
  } else if (exit.cause == Exit::Cause::kHostTrouble && leaves_this_machine(recorder_->spec())) {
    health.could_not_start(recorder_->now(), exit.detail);
    host.terminating = host.executor->on_demand;
  } else if (end.outcome == outcome_for(TrialState::kFailed)) {
    health.failed(recorder_->now(), successes_, end.reason);
  }
  if (health.until() > recorder_->now()) timers_.emplace(health.until(), host.id);
}

void Hosts::refresh(Host& host) {
  if (host.unreachable.empty() || host.workers.empty()) {
    host.lost_at.reset();
  } else if (!host.lost_at) {
    host.lost_at = recorder_->now() + host.executor->lost_after;
    timers_.emplace(*host.lost_at, host.id);
  }
  host.unreachable.empty() ? void(unreachable_.erase(host.id)) : void(unreachable_.insert(host.id));
  if (host.executor->on_demand) return refresh_on_demand(host);
  if (!host.takes_trials()) return;

  obstacles_.erase(host.id);
  candidates_.emplace(host.workers.size(), host.id);
  if (const std::int64_t slots = slots_of(host); std::exchange(host.counted_slots, slots) != slots) slots_.reset();
  const std::string trouble = trouble_of(host);
  if (trouble == host.trouble) return;
  troubled_ += (trouble.empty() ? 0 : 1) - (host.trouble.empty() ? 0 : 1);
  host.trouble = trouble;
  if (!host.id.empty()) recorder_->record(kNoTrial, HostTroubled{host.id, trouble});
  // The even share of the other hosts has changed.
  for (const Host* other : standing_) candidates_.emplace(other->workers.size(), other->id);
  slots_.reset();
}

void Hosts::refresh_on_demand(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.executor, &Pool::executor);
  if (const Millis overdue = host.reached_at + host.executor->lost_after;
      host.facts && !host.request.group.empty() && overdue > recorder_->now())
    timers_.emplace(overdue, host.id);
  if (!host.workers.empty()) return void(pool.idle.erase(host.id));
  const bool is_reusable = host.executor->reuse && !host.terminating && host.facts && host.unreachable.empty();
  const bool is_wanted = !host.executor->retired && host.request.group.empty() &&
                         is_same_size(host.request.resources, recorder_->spec().resources) &&
                         recorder_->now() < host.idle_since + kLongestIdle;
  if (!is_wanted || !(is_reusable || host.will_restart)) return close(host);
  host.terminating = false;
  pool.idle.insert(host.id);
  timers_.emplace(host.idle_since + kLongestIdle, host.id);
}

void Hosts::refresh_all() {
  slots_.reset();
  for (auto next = hosts_.begin(); next != hosts_.end();) refresh((next++)->second);
}

std::string Hosts::trouble_of(const Host& host) const {
  if (!host.unreachable.empty()) return host.unreachable;
  if (auto never = host.facts ? never_fits(*host.facts, recorder_->spec().resources) : std::nullopt) return *never;
  return host.health.trouble(recorder_->now());
}

std::vector<HostId> Hosts::handle_timeouts() {
  std::vector<HostId> lost;
  while (!timers_.empty() && timers_.begin()->first <= recorder_->now()) {
    const auto [time, id] = timers_.extract(timers_.begin()).value();
    Host* host = find(id);
    if (host == nullptr) continue;
    host->lost_at == time ? lost.push_back(id) : refresh(*host);
  }
  return lost;
}

std::optional<Millis> Hosts::next_deadline() const {
  return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first);
}

}  // namespace trimtab
