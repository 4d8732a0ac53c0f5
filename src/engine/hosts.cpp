#include "engine/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/ranking.h"

namespace trimtab {
namespace {

// How long an on-demand host that is kept for further trials waits for one.
constexpr Millis kLongestIdle = 10'000;
constexpr std::int64_t kDefaultJobs = 4;

bool is_same_size(const Resources& one, const Resources& other) {
  return one.gpus == other.gpus && one.cpus == other.cpus && one.memory_bytes == other.memory_bytes;
}

}  // namespace

Hosts::Hosts(Recorder& recorder, std::vector<ExecutorTerms> executors)
    : recorder_(&recorder), executors_(std::move(executors)) {
  for (const ExecutorTerms& terms : executors_) {
    if (terms.on_demand) pools_.push_back({.terms = &terms});
    for (const auto& [id, slots, address] : terms.hosts) {
      const auto [entry, is_new] = hosts_.try_emplace(
          id, Host{.id = id, .terms = &terms, .slots = slots, .address = address, .position = standing_.size()});
      if (is_new && !terms.retired) standing_.push_back(&entry->second);
    }
  }
  for (const TrialId id : recorder.running()) {
    const Trial& trial = recorder.experiment().trial(id);
    const Attempt& attempt = trial.attempts.back();
    for (const HostRanks& berth : berths_of(attempt)) {
      if (find(berth.host) != nullptr) continue;
      const std::string& experiment_id = recorder.experiment().configuration().experiment_id;
      const bool is_own = berth.host == host_name_for(experiment_id, trial.key().of_rank(berth.first_rank));
      open(trial, berth, attempt.next_record > 0 || !is_own);
    }
    occupy(trial);
  }
  review_all();
}

Host* Hosts::find(const HostId& id) {
  const auto found = hosts_.find(id);
  return found == hosts_.end() ? nullptr : &found->second;
}

const Host* Hosts::find(const HostId& id) const {
  const auto found = hosts_.find(id);
  return found == hosts_.end() ? nullptr : &found->second;
}

void Hosts::open(const Trial& trial, const HostRanks& berth, bool was_used) {
  const Placement& placement = trial.attempts.back().placement;
  const auto pool = std::ranges::find(pools_, placement.executor, [](const Pool& one) { return one.terms->key; });
  require(pool != pools_.end(), "an open attempt's executor is known");
  OpenHost order{placement.executor, placement.resources, was_used, berth.workers};
  if (const std::vector<HostRanks> berths = berths_of(trial.attempts.back()); berths.size() > 1) {
    std::ranges::transform(berths, std::back_inserter(order.group), &HostRanks::host);
    if (!pool->terms->grants_groups) pool->latest_group = trial.key();
  }
  if (berth.first_rank == 0) ++pool->open;
  pool->unchanged_since = recorder_->now();
  if (!order.group.empty()) alarms_.emplace(recorder_->now() + pool->terms->lost_after, berth.host);
  // Make room by closing an idle host. That host is of another size, or the trial would have been placed on it.
  if (pool->open > slots_of(*pool) && !pool->spare.empty()) close(hosts_.at(*pool->spare.begin()));
  recorder_->order(berth.host, order);
  hosts_[berth.host] = {.id = berth.host, .terms = pool->terms, .made_as = std::move(order)};
}

void Hosts::close(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.terms, &Pool::terms);
  if (host.made_as.group.empty() || host.made_as.group.front() == host.id) --pool.open;
  pool.spare.erase(host.id);
  unreachable_.erase(host.id);
  recorder_->order(host.id, CloseHost{});
  hosts_.erase(HostId(host.id));
}

void Hosts::occupy(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  for (const HostRanks& berth : berths_of(attempt)) {
    if (find(berth.host) == nullptr) open(trial, berth, false);
    Host& host = hosts_.at(berth.host);
    candidates_.erase({host.workers.size(), host.id});
    for (std::int64_t rank = berth.first_rank; rank < berth.first_rank + berth.workers; ++rank) {
      host.workers.insert(trial.key().of_rank(rank));
      host.occupancy.add(attempt.worker(rank).placement);
    }
    host.returns = false;
    review(host);
  }
}

void Hosts::vacate(const Trial& trial, std::int64_t rank, const Exit& exit) {
  const Attempt& attempt = trial.attempts.back();
  if (const auto pool = std::ranges::find(pools_, of(trial, 0).terms, &Pool::terms); pool != pools_.end()) {
    pool->unchanged_since = recorder_->now();
    if (attempt.pid != 0 && attempt.size() >= pool->rest.size) pool->rest = {};
  }
  for (const HostRanks& berth : berths_of(attempt)) {
    Host& host = hosts_.at(berth.host);
    const bool answers_for_it = host.workers.contains(trial.key().of_rank(rank)) || is_clean(exit);
    candidates_.erase({host.workers.size(), host.id});
    for (std::int64_t own = berth.first_rank; own < berth.first_rank + berth.workers; ++own) {
      host.workers.erase(trial.key().of_rank(own));
      host.occupancy.remove(attempt.worker(own).placement);
    }
    host.idle_since = recorder_->now();
    if (answers_for_it) judge(host, trial, exit);
    review(host);
  }
}

void Hosts::judge(Host& host, const Trial& trial, const Exit& exit) {
  const auto pool = std::ranges::find(pools_, host.terms, &Pool::terms);
  Reputation& reputation = pool != pools_.end() ? pool->reputation : host.reputation;
  const AttemptEnd end = trial.attempts.back().end.value_or(AttemptEnd{});
  if (exit.cause != Exit::Cause::kHostTrouble && trial.attempts.back().pid != 0) reputation.note_start();
  if (has_result(trial, recorder_->spec()) || trial.state == TrialState::kPaused) {
    ++successes_;
    reputation.succeeded();
  } else if (exit.cause == Exit::Cause::kDiskFull && host.terms->needs_transfer) {
    reputation.set_aside(recorder_->now(), exit.detail);
  } else if (exit.cause == Exit::Cause::kHostTrouble && leaves_this_machine(recorder_->spec())) {
    reputation.could_not_start(recorder_->now(), exit.detail);
    host.doomed = host.terms->on_demand;
  } else if (end.outcome == name_of(TrialState::kFailed)) {
    reputation.failed(recorder_->now(), successes_, end.reason);
  }
  if (reputation.until() > recorder_->now()) alarms_.emplace(reputation.until(), host.id);
}

void Hosts::review(Host& host) {
  if (host.unreachable.empty() || host.workers.empty()) {
    host.lost_at.reset();
  } else if (!host.lost_at) {
    host.lost_at = recorder_->now() + host.terms->lost_after;
    alarms_.emplace(*host.lost_at, host.id);
  }
  host.unreachable.empty() ? void(unreachable_.erase(host.id)) : void(unreachable_.insert(host.id));
  if (host.terms->on_demand) return review_on_demand(host);
  if (!takes_trials(host)) return;

  hindered_.erase(host.id);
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

void Hosts::review_on_demand(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.terms, &Pool::terms);
  if (const Millis overdue = host.reached_at + host.terms->lost_after;
      host.facts && !host.made_as.group.empty() && overdue > recorder_->now())
    alarms_.emplace(overdue, host.id);
  if (!host.workers.empty()) return void(pool.spare.erase(host.id));
  const bool is_sound = host.terms->reuse && !host.doomed && host.facts && host.unreachable.empty();
  const bool is_wanted = !host.terms->retired && host.made_as.group.empty() &&
                         is_same_size(host.made_as.resources, recorder_->spec().resources) &&
                         recorder_->now() < host.idle_since + kLongestIdle;
  if (!is_wanted || !(is_sound || host.returns)) return close(host);
  host.doomed = false;
  pool.spare.insert(host.id);
  alarms_.emplace(host.idle_since + kLongestIdle, host.id);
}

void Hosts::review_all() {
  slots_.reset();
  for (auto next = hosts_.begin(); next != hosts_.end();) review((next++)->second);
}

std::string Hosts::trouble_of(const Host& host) const {
  if (!host.unreachable.empty()) return host.unreachable;
  if (auto never = host.facts ? never_fits(*host.facts, recorder_->spec().resources) : std::nullopt) return *never;
  return host.reputation.trouble(recorder_->now());
}

std::vector<HostId> Hosts::pass_time() {
  std::vector<HostId> lost;
  while (!alarms_.empty() && alarms_.begin()->first <= recorder_->now()) {
    const auto [time, id] = alarms_.extract(alarms_.begin()).value();
    Host* host = find(id);
    if (host == nullptr) continue;
    host->lost_at == time ? lost.push_back(id) : review(*host);
  }
  return lost;
}

std::optional<Millis> Hosts::next_deadline() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

// The slots of a host that nothing else bounds. Without a bound, the first host to be reached would get every trial.
std::int64_t Hosts::even_share(const Host& host, const Spec& spec) const {
  const auto divided = [](std::int64_t whole, std::int64_t parts) { return (whole + parts - 1) / parts; };
  const auto pools = std::ranges::count_if(pools_, [](const Pool& pool) { return !pool.terms->retired; });
  const std::int64_t places = std::max<std::int64_t>(1, std::ssize(standing_) - troubled_ + pools);
  const std::int64_t gang = spec.workers.most(spec.space);
  return std::max(divided(spec.limits.concurrency.value_or(1) * gang, places),
                  divided(gang, std::ssize(host.terms->hosts)));
}

std::int64_t Hosts::slots_of(const Host& host, const Spec& spec) const {
  const auto fitting = host.facts ? capacity(*host.facts, spec.resources) : std::nullopt;
  if (host.slots) return std::min(*host.slots, fitting.value_or(*host.slots));
  return fitting ? *fitting : even_share(host, spec);
}

std::int64_t Hosts::slots_of(const Pool& pool) const {
  if (pool.terms->retired) return 0;
  return pool.terms->most_hosts.value_or(recorder_->spec().limits.concurrency.value_or(kDefaultJobs));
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
  if (host.terms->on_demand || !host.facts) return std::nullopt;
  const Spec& spec = recorder_->spec();
  std::int64_t trials = slots_of(host);
  if (spec.limits.concurrency) trials = std::min(trials, *spec.limits.concurrency);
  trials *= recorder_->steps_at_once();
  return trials > 1 ? std::optional(host.facts->cpus / static_cast<double>(trials)) : std::nullopt;
}

Fit Hosts::fit_on(const Host& host, const Occupancy& used) const {
  if (!host.trouble.empty()) return {.obstacle = host.trouble, .outsider = true};
  if (!host.connected || !host.facts) return {.obstacle = "it is being connected to", .outsider = true};
  Fit fit = find_room(*host.facts, recorder_->spec().resources, used);
  if (fit.by_rank.empty()) return fit;
  if (const std::int64_t slots = slots_of(host); used.workers >= slots) {
    return {.obstacle = fmt::format("waiting for a running trial to end: {} has {}", name_of(host.id),
                                    count_of(slots, "slot"))};
  }
  Placement& placement = fit.by_rank.front();
  if (!host.id.empty())
    placement = {host.id, placement.gpus, placement.resources, host.terms->key, host.terms->needs_transfer};
  return fit;
}

void Hosts::note_obstacle(const Host& host, Fit fit) {
  fit.outsider ? void(hindered_[host.id] = std::move(fit.obstacle)) : void(hindered_.erase(host.id));
}

std::vector<Placement> Hosts::place_on_demand(AttemptKey key, std::int64_t size) const {
  const Pool* chosen = nullptr;
  const auto placement_on = [this](const HostId& host, const Pool& pool) {
    return Placement{host, {}, recorder_->spec().resources, pool.terms->key, pool.terms->needs_transfer};
  };
  for (const Pool& pool : pools_) {
    if (!pool.reputation.trouble(recorder_->now()).empty() || is_gathering(pool) || pool.rests(size, recorder_->now()))
      continue;
    for (const HostId& id : pool.spare) {
      if (hosts_.at(id).made_as.workers == size) return {static_cast<std::size_t>(size), placement_on(id, pool)};
    }
    if (pool.busy() < slots_of(pool) && (chosen == nullptr || pool.busy() < chosen->busy())) chosen = &pool;
  }
  if (chosen == nullptr) return {};
  const std::string& experiment_id = recorder_->experiment().configuration().experiment_id;
  const std::int64_t per_host = workers_per_host(*chosen->terms, size);
  std::vector<Placement> by_rank;
  by_rank.reserve(static_cast<std::size_t>(size));
  for (std::int64_t rank = 0; rank < size; ++rank)
    by_rank.push_back(placement_on(host_name_for(experiment_id, key.of_rank(rank - (rank % per_host))), *chosen));
  return by_rank;
}

Fit Hosts::find_place(AttemptKey key, std::int64_t size, std::span<const HostId> near) {
  for (const HostId& id : near) {
    const Host* host = find(id);
    if (host == nullptr || !takes_trials(*host)) continue;
    if (auto room = room_on(*host, size, host->occupancy); std::ssize(room) == size)
      return {.by_rank = std::move(room)};
  }
  if (size > 1) return find_gang_place(key, size);
  for (; !candidates_.empty(); candidates_.erase(candidates_.begin())) {
    const Host& host = hosts_.at(candidates_.begin()->second);
    Fit fit = fit_on(host, host.occupancy);
    if (!fit.by_rank.empty()) return fit;
    note_obstacle(host, std::move(fit));
  }
  if (auto chosen = place_on_demand(key, size); !chosen.empty()) return {.by_rank = std::move(chosen)};
  return explain_wait();
}

std::vector<std::string> Hosts::hindrances() const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const Pool& pool : pools_) {
    if (pool.terms->retired) continue;
    std::string why = pool.reputation.trouble(recorder_->now());
    if (why.empty() && is_gathering(pool)) why = "the trial before it is still waiting for its hosts";
    if (why.empty() && pool.busy() < slots_of(pool)) why = pool.rest.reason;
    if (why.empty()) why = fmt::format("all of its {} are taken", count_of(slots_of(pool), "slot"));
    parts.push_back(pool.terms->label + ": " + why);
  }
  std::for_each_n(hindered_.begin(), std::min(hindered_.size(), kMostNamed),
                  [&parts](const auto& entry) { parts.push_back(name_of(entry.first) + ": " + entry.second); });
  if (hindered_.size() > kMostNamed) parts.push_back(fmt::format("and {} more", hindered_.size() - kMostNamed));
  return parts;
}

Fit Hosts::explain_wait() const {
  if (standing_.size() == 1 && pools_.empty() && (hindered_.empty() || hindered_.contains(kThisMachine))) {
    return fit_on(*standing_.front(), standing_.front()->occupancy);
  }
  std::vector<std::string> parts = hindrances();
  if (const auto busy = std::ssize(standing_) - std::ssize(hindered_); busy > 0) {
    parts.insert(parts.begin(),
                 fmt::format("this sweep's trials fill {}, until one of them ends", count_of(busy, "host")));
  }
  const auto is_troubled = [this](const Pool& pool) {
    return !pool.terms->retired && !pool.reputation.trouble(recorder_->now()).empty();
  };
  return {.obstacle = "waiting for a host: " + join(parts, "; "),
          .outsider = !hindered_.empty() || std::ranges::any_of(pools_, is_troubled)};
}

std::int64_t Hosts::stranded() const {
  std::set<TrialId> trials;
  for (const HostId& id : unreachable_) {
    for (const AttemptKey key : hosts_.at(id).workers) trials.insert(key.trial);
  }
  // While its platform gives no answer, an unreachable job shows only as pending.
  for (const auto& [id, host] : hosts_) {
    if (host.pending.empty() || host.connected || host.doomed) continue;
    for (const AttemptKey key : host.workers) {
      if (recorder_->experiment().trial(key.trial).attempts.back().pid != 0) trials.insert(key.trial);
    }
  }
  return std::ssize(trials);
}

std::optional<std::string> Hosts::hopeless() const {
  std::string reasons;
  for (const Pool& pool : pools_) {
    if (pool.terms->retired) continue;
    if (pool.reputation.lasting_trouble().empty()) return std::nullopt;
    reasons += fmt::format("\n  {}: {}", pool.terms->label, pool.reputation.lasting_trouble());
  }
  const Spec& spec = recorder_->spec();
  const auto too_large = reasons.empty() ? never_holds(spec.workers.fewest(spec.space), false) : std::nullopt;
  for (const Host* host : standing_) {
    const std::string lasting = host->reputation.lasting_trouble();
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
