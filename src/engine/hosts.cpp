#include "engine/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace trimtab {
namespace {

// How long a job that is kept for the next trials waits for one.
constexpr Millis kLongestIdle = 10'000;
constexpr std::int64_t kDefaultJobs = 4;

bool is_same_size(const Resources& one, const Resources& other) {
  return one.gpus == other.gpus && one.cpus == other.cpus && one.memory_bytes == other.memory_bytes;
}

bool takes_trials(const Host& host) { return !host.terms->on_demand && !host.terms->retired; }

std::string name_of(const HostId& id) { return id.empty() ? "this machine" : id; }

}  // namespace

Hosts::Hosts(Recorder& recorder, std::vector<ExecutorTerms> executors)
    : recorder_(&recorder), executors_(std::move(executors)) {
  for (const ExecutorTerms& terms : executors_) {
    if (terms.on_demand) pools_.push_back({.terms = &terms});
    for (const auto& [id, slots, address] : terms.hosts) {
      const auto [entry, is_new] = hosts_.try_emplace(id, Host{.id = id, .terms = &terms, .slots = slots});
      if (is_new && !terms.retired) standing_.push_back(&entry->second);
    }
  }
  for (const TrialId id : recorder.running()) {
    const Trial& trial = recorder.experiment().trial(id);
    const Attempt& attempt = trial.attempts.back();
    if (find(host_of(attempt.placement)) == nullptr) {
      const HostId own = host_name_for(recorder.experiment().configuration().experiment_id, trial.key());
      open(attempt.placement, attempt.next_record > 0 || attempt.placement.host != own);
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

// ---- Coming and going

Host& Hosts::open(const Placement& placement, bool was_used) {
  const auto pool = std::ranges::find(pools_, placement.executor, [](const Pool& one) { return one.terms->key; });
  require(pool != pools_.end(), "an open attempt's executor is known");
  ++pool->open;
  recorder_->order(placement.host, OpenHost{placement.executor, placement.resources, was_used});
  return hosts_[placement.host] = {.id = placement.host, .terms = pool->terms, .size = placement.resources};
}

void Hosts::close(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.terms, &Pool::terms);
  --pool.open;
  pool.spare.erase(host.id);
  unreachable_.erase(host.id);
  recorder_->order(host.id, CloseHost{});
  hosts_.erase(HostId(host.id));
}

void Hosts::occupy(const Trial& trial) {
  const Placement& placement = trial.attempts.back().placement;
  Host* known = find(host_of(placement));
  Host& host = known != nullptr ? *known : open(placement, false);
  candidates_.erase({host.trials.size(), host.id});
  host.trials.insert(trial.id);
  host.occupancy.add(placement);
  host.returns = false;
  review(host);
}

void Hosts::vacate(const Trial& trial, const Exit& exit) {
  Host& host = of(trial);
  candidates_.erase({host.trials.size(), host.id});
  host.trials.erase(trial.id);
  host.occupancy.remove(trial.attempts.back().placement);
  host.idle_since = recorder_->now();
  judge(host, trial, exit);
  review(host);
}

void Hosts::judge(Host& host, const Trial& trial, const Exit& exit) {
  const auto pool = std::ranges::find(pools_, host.terms, &Pool::terms);
  Reputation& reputation = pool != pools_.end() ? pool->reputation : host.reputation;
  const AttemptEnd end = trial.attempts.back().end.value_or(AttemptEnd{});
  if (trial.is_concluded() || trial.state == TrialState::kPaused) {
    ++successes_;
    reputation.succeeded();
  } else if (exit.cause == Exit::Cause::kDiskFull && host.terms->apart) {
    reputation.set_aside(recorder_->now(), exit.detail);
  } else if (end.outcome == name_of(TrialState::kFailed)) {
    reputation.failed(recorder_->now(), successes_, end.reason);
  }
  if (reputation.until() > recorder_->now()) alarms_.emplace(reputation.until(), host.id);
}

void Hosts::review(Host& host) {
  if (host.unreachable.empty() || host.trials.empty()) {
    host.lost_at.reset();
  } else if (!host.lost_at) {
    host.lost_at = recorder_->now() + host.terms->lost_after;
    alarms_.emplace(*host.lost_at, host.id);
  }
  host.unreachable.empty() ? void(unreachable_.erase(host.id)) : void(unreachable_.insert(host.id));
  if (host.terms->on_demand) return review_on_demand(host);
  if (!takes_trials(host)) return;

  hindered_.erase(host.id);
  candidates_.emplace(host.trials.size(), host.id);
  if (const std::int64_t slots = slots_of(host); std::exchange(host.counted_slots, slots) != slots) slots_.reset();
  const std::string trouble = trouble_of(host);
  if (trouble == host.trouble) return;
  troubled_ += (trouble.empty() ? 0 : 1) - (host.trouble.empty() ? 0 : 1);
  host.trouble = trouble;
  if (!host.id.empty()) recorder_->record(kNoTrial, HostTroubled{host.id, trouble});
  // The others' share has changed.
  for (const Host* other : standing_) candidates_.emplace(other->trials.size(), other->id);
  slots_.reset();
}

void Hosts::review_on_demand(Host& host) {
  Pool& pool = *std::ranges::find(pools_, host.terms, &Pool::terms);
  if (!host.trials.empty()) return void(pool.spare.erase(host.id));
  const bool is_sound = host.terms->reuse && !host.doomed && host.facts && host.unreachable.empty();
  const bool is_wanted = !host.terms->retired && is_same_size(host.size, recorder_->spec().resources) &&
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

// ---- Room

// Where nothing else bounds a host, the first to be reached would otherwise get every trial.
std::optional<std::int64_t> Hosts::even_share() const {
  const auto& concurrency = recorder_->spec().limits.concurrency;
  if (!concurrency) return std::nullopt;
  const auto pools = std::ranges::count_if(pools_, [](const Pool& pool) { return !pool.terms->retired; });
  const std::int64_t places = std::max<std::int64_t>(1, std::ssize(standing_) - troubled_ + pools);
  return (*concurrency + places - 1) / places;
}

std::int64_t Hosts::slots_of(const Host& host) const {
  const auto fitting = host.facts ? capacity(*host.facts, recorder_->spec().resources) : std::nullopt;
  if (host.slots) return std::min(*host.slots, fitting.value_or(*host.slots));
  return fitting ? *fitting : even_share().value_or(1);
}

std::int64_t Hosts::slots_of(const Pool& pool) const {
  if (pool.terms->retired) return 0;
  return pool.terms->most_hosts.value_or(recorder_->spec().limits.concurrency.value_or(kDefaultJobs));
}

std::int64_t Hosts::slots() {
  if (!slots_) {
    slots_ = 0;
    for (const Host* host : standing_) *slots_ += host->trouble.empty() ? slots_of(*host) : 0;
    for (const Pool& pool : pools_) *slots_ += slots_of(pool);
  }
  return std::max<std::int64_t>(1, std::min(*slots_, recorder_->spec().limits.concurrency.value_or(*slots_)));
}

Fit Hosts::fit_on(const Host& host) const {
  if (!host.trouble.empty()) return {.obstacle = host.trouble, .outsider = true};
  if (!host.connected || !host.facts) return {.obstacle = "it is being connected to", .outsider = true};
  const Resources& wanted = recorder_->spec().resources;
  Fit fit = find_room(*host.facts, wanted, host.occupancy);
  if (!fit.placement) return fit;
  if (const std::int64_t slots = slots_of(host); std::ssize(host.trials) >= slots) {
    return {.obstacle = fmt::format("waiting for a running trial to end: {} has {}", name_of(host.id),
                                    count_of(slots, "slot"))};
  }
  if (!host.id.empty()) fit.placement = {host.id, fit.placement->gpus, wanted, host.terms->key, host.terms->apart};
  return fit;
}

std::optional<Placement> Hosts::place_on_demand(AttemptKey key) const {
  const Pool* chosen = nullptr;
  for (const Pool& pool : pools_) {
    if (!pool.reputation.trouble(recorder_->now()).empty()) continue;
    if (!pool.spare.empty()) {
      chosen = &pool;
      break;
    }
    if (pool.open < slots_of(pool) && (chosen == nullptr || pool.open < chosen->open)) chosen = &pool;
  }
  if (chosen == nullptr) return std::nullopt;
  const std::string& experiment_id = recorder_->experiment().configuration().experiment_id;
  return Placement{.host = chosen->spare.empty() ? host_name_for(experiment_id, key) : *chosen->spare.begin(),
                   .resources = recorder_->spec().resources,
                   .executor = chosen->terms->key,
                   .apart = chosen->terms->apart};
}

Fit Hosts::find_place(AttemptKey key, std::span<const HostId> near) {
  for (const HostId& id : near) {
    const Host* host = find(id);
    if (host == nullptr || !takes_trials(*host)) continue;
    if (Fit fit = fit_on(*host); fit.placement) return fit;
  }
  for (; !candidates_.empty(); candidates_.erase(candidates_.begin())) {
    const Host& host = hosts_.at(candidates_.begin()->second);
    Fit fit = fit_on(host);
    if (fit.placement) return fit;
    fit.outsider ? void(hindered_[host.id] = std::move(fit.obstacle)) : void(hindered_.erase(host.id));
  }
  if (auto placement = place_on_demand(key)) return {.placement = std::move(placement)};
  return explain_wait();
}

Fit Hosts::explain_wait() const {
  constexpr std::size_t kMostNamed = 3;
  if (standing_.size() == 1 && pools_.empty() && (hindered_.empty() || hindered_.contains(kThisMachine))) {
    return fit_on(*standing_.front());
  }
  std::vector<std::string> parts;
  if (const auto busy = std::ssize(standing_) - std::ssize(hindered_); busy > 0) {
    parts.push_back(fmt::format("this sweep's trials fill {}, until one of them ends", count_of(busy, "host")));
  }
  bool outsider = !hindered_.empty();
  for (const Pool& pool : pools_) {
    if (pool.terms->retired) continue;
    const std::string trouble = pool.reputation.trouble(recorder_->now());
    outsider = outsider || !trouble.empty();
    parts.push_back(
        pool.terms->label + ": " +
        (trouble.empty() ? fmt::format("all of its {} are taken", count_of(slots_of(pool), "slot")) : trouble));
  }
  std::for_each_n(hindered_.begin(), std::min(hindered_.size(), kMostNamed),
                  [&parts](const auto& entry) { parts.push_back(name_of(entry.first) + ": " + entry.second); });
  if (hindered_.size() > kMostNamed) parts.push_back(fmt::format("and {} more", hindered_.size() - kMostNamed));
  return {.obstacle = "waiting for a host: " + join(parts, "; "), .outsider = outsider};
}

std::int64_t Hosts::stranded() const {
  std::int64_t count = 0;
  for (const HostId& id : unreachable_) count += std::ssize(hosts_.at(id).trials);
  return count;
}

std::optional<std::string> Hosts::hopeless() const {
  if (std::ranges::any_of(pools_, [](const Pool& pool) { return !pool.terms->retired; })) return std::nullopt;
  std::string reasons;
  for (const Host* host : standing_) {
    const bool is_useless =
        host->facts ? never_fits(*host->facts, recorder_->spec().resources).has_value() : !host->unreachable.empty();
    if (!is_useless || (host->id.empty() && standing_.size() == 1)) return std::nullopt;
    reasons += fmt::format("\n  {}: {}", name_of(host->id), host->trouble);
  }
  return "no host can run a trial (`trimtab doctor` tries each step):" + reasons;
}

}  // namespace trimtab
