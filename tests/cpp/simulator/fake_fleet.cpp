#include "simulator/fake_fleet.h"

#include <algorithm>
#include <utility>

#include "simulator/check.h"

namespace trimtab::simulator {

namespace {

void set_unknown_aside(std::set<CheckpointId>& disk, const KnownAttempts& known) {
  std::erase_if(disk,
                [&known](const auto& id) { return !known.includes(attempt_of_entry("checkpoints", id).value()); });
}

KnownAttempts with_all_counts(const Experiment& experiment) {
  KnownAttempts known = KnownAttempts::of(experiment);
  for (const Trial& trial : experiment.runs()) known.live[trial.id].attempts = std::ssize(trial.attempts);
  return known;
}

}  // namespace

FakeFleet::FakeFleet(Random& random, const Scenario& scenario, Tally& tally)
    : random_(&random), scenario_(&scenario), tally_(&tally) {
  for (const ExecutorInfo& terms : scenario.executors) {
    for (const auto& standing : terms.hosts) add(standing.id, terms);
  }
}

FakeFleet::Host& FakeFleet::add(const HostId& id, const ExecutorInfo& terms) {
  Host& host = hosts_[id] = {.id = id, .terms = &terms, .phase = terms.on_demand ? Phase::kPending : Phase::kRunning};
  const HostFacts facts = terms.on_demand ? HostFacts{.name = "node"} : scenario_->host;
  host.agent = std::make_unique<FakeAgent>(*random_, scenario_->behaviour, facts, disk_of(host), accounts);
  return host;
}

FakeFleet::Host* FakeFleet::any_host() {
  if (hosts_.empty()) return nullptr;
  return &std::next(hosts_.begin(), static_cast<std::ptrdiff_t>(random_->below(hosts_.size())))->second;
}

// ---- The controller's side

void FakeFleet::attach(Tell tell, const Experiment& experiment) {
  tell_ = std::move(tell);
  known_ = KnownAttempts::of(experiment);
  set_unknown_aside(state_folder, with_all_counts(experiment));
}

void FakeFleet::note_rollback(const Experiment& experiment) {
  const KnownAttempts known = with_all_counts(experiment);
  for (auto& [id, host] : hosts_) host.agent->note_rollback(known);
  const auto is_undone = [&](AttemptKey key) {
    if (!known.includes(key)) return true;
    const Trial& trial = experiment.run(key.trial);
    return trial.open_attempt() != nullptr && trial.key() == key.of_rank(0);
  };
  std::erase_if(accounts.given_up, is_undone);
  std::erase_if(accounts.ever_started, [&](AttemptKey key) {
    const auto has_it = [key](const auto& entry) { return entry.second.agent->remembers(key); };
    return is_undone(key) && std::ranges::none_of(hosts_, has_it);
  });
  accounts.owed.clear();
  accounts.rolled_back_at = accounts.serial;
}

void FakeFleet::detach() {
  tell_ = nullptr;
  for (auto& [id, host] : hosts_) {
    disconnect(host);
    host.followed = !host.terms->on_demand;
    host.told_of_fate = false;
    host.was_reached = false;
  }
}

void FakeFleet::carry_out(Order order) {
  if (std::holds_alternative<DropFiles>(order.what)) return;
  auto* command = std::get_if<AgentCommand>(&order.what);
  if (order.host.empty() && std::holds_alternative<DropCheckpoint>(*command)) {
    state_folder.erase(std::get<DropCheckpoint>(*command).id);
  } else if (const auto* open = std::get_if<OpenHost>(&order.what)) {
    const bool exists = hosts_.contains(order.host);
    check(exists || !open->was_used || accounts.rolled_back_at >= 0, "no job that was used has vanished:", order.host);
    Host& host = exists ? hosts_[order.host] : add(order.host, scenario_->executors.back());
    host.followed = true;
    if (!exists && open->was_used) {
      host.phase = Phase::kEnded;
      host.was_troubled = true;
      host.fate = {{.cause = Exit::Cause::kLost, .detail = "its job is not known"}};
    }
  } else if (std::holds_alternative<CloseHost>(order.what)) {
    hosts_.erase(order.host);
  } else if (const auto host = hosts_.find(order.host); host != hosts_.end() && host->second.connected) {
    if (command != nullptr) {
      host->second.commands.push_back(std::move(*command));
    } else {
      host->second.tasks.push_back(std::move(order.what));
    }
  }
}

// Only a host that was in trouble, or a start that never came about, excuses an end without the agent's word.
void FakeFleet::note_end(AttemptKey key, const HostId& id, const AttemptEnd& end, bool in_gang) {
  if (end.reason.starts_with("the attempt was lost: its agent died") ||
      (end.outcome == outcome_for(TrialState::kSucceeded) && end.exit_code && !in_gang))
    return;
  const auto host = hosts_.find(id);
  const bool has_started = accounts.ever_started.contains(key);
  if (host == hosts_.end() || (has_started && !host->second.was_troubled)) return;
  accounts.given_up.insert(key);
  if (host->second.agent->is_alive(key)) count("attempts given up");
}

// ---- The network

void FakeFleet::connect(Host& host) {
  if (host.cut_off) return tell_(host.id, HostUnreachable{"no route"});
  host.connected = true;
  if (!std::exchange(host.was_reached, true)) {
    const KnownAttempts known = host.agent->release_unknown(known_);
    if (host.terms->needs_transfer || host.id.empty()) set_unknown_aside(disk_of(host), known);
  }
  const Welcome welcome = host.agent->connect();
  if (std::ranges::any_of(welcome.held, [this](AttemptKey key) { return accounts.given_up.contains(key); })) {
    count("superseded attempts met");
  }
  tell_(host.id, welcome);
}

void FakeFleet::disconnect(Host& host) {
  host.agent->disconnect();
  host.commands.clear();
  host.tasks.clear();
  if (std::exchange(host.connected, false) && tell_) tell_(host.id, HostDisconnected{});
}

void FakeFleet::communicate(Millis now) {
  for (std::size_t turn = 0; turn < hosts_.size(); ++turn) {
    Host& host = *any_host();
    if (!host.followed) continue;
    const std::size_t action = random_->below(8);
    if (host.phase != Phase::kRunning && (action == 0 || !host.connected)) {
      advance_platform(host, now);
    } else if (!host.connected) {
      connect(host);
    } else if (action < 4) {
      deliver_record(host);
    } else {
      action < 7 ? deliver_command(host, now) : run_task(host);
    }
  }
}

// Any record may overtake any other, or arrive again later.
void FakeFleet::deliver_record(Host& host) {
  auto& in_flight = host.agent->in_flight;
  if (in_flight.empty()) return;
  const auto chosen =
      in_flight.begin() + static_cast<std::ptrdiff_t>(random_->chance(0.7) ? 0 : random_->below(in_flight.size()));
  if (chosen != in_flight.begin()) count("reordered records");
  tell_(host.id, *chosen);
  random_->chance(0.1) ? count("repeated records") : void(in_flight.erase(chosen));
}

void FakeFleet::deliver_command(Host& host, Millis now) {
  if (host.commands.empty()) return;
  const auto* start = std::get_if<StartAttempt>(&host.commands.front());
  if (start != nullptr && !host.agent->holds(start->key) && start->from == 0) {
    const CheckpointId& restore = start->launch.restore;
    if (state_folder.contains(restore)) disk_of(host).insert(restore);
    const bool is_gone =
        !restore.empty() && !disk_of(host).contains(restore) && !host.id.empty() && !accounts.may_be_gone(restore);
    if (is_gone)
      host.agent->in_flight.push_back({start->key, 0, now, Exit{Exit::Cause::kLost, 0, "its disk was lost"}});
    if (is_gone || host.phase != Phase::kRunning || accounts.given_up.contains(start->key))
      return host.commands.pop_front();
  }
  const AgentCommand command = host.commands.front();
  host.agent->handle(command, now);
  random_->chance(0.1) ? count("repeated commands") : host.commands.pop_front();
  const auto* stop = std::get_if<StopAttempt>(&command);
  if (stop != nullptr && stop->when == StopAttempt::When::kUndecided && !host.id.empty())
    tell_(host.id, StopAcknowledged{stop->key});
}

void FakeFleet::run_task(Host& host) {
  if (host.tasks.empty()) return;
  const Task task = std::move(host.tasks.front());
  host.tasks.pop_front();
  if (const auto* checkpoint = std::get_if<CollectCheckpoint>(&task)) {
    if (host.own_disk.contains(checkpoint->id)) state_folder.insert(checkpoint->id);
    const std::string failure = state_folder.contains(checkpoint->id) ? "" : "it is not there";
    tell_(host.id, CheckpointCollected{checkpoint->trial, checkpoint->id, failure});
  } else if (const auto* files = std::get_if<CollectFiles>(&task)) {
    tell_(host.id, FilesCollected{files->key});
  } else if (host.phase == Phase::kRunning) {
    tell_(host.id, ExitConfirmed{std::get<ConfirmExit>(task).key});
  }
}

// ---- The hosts

void FakeFleet::work(Millis now) {
  for (std::size_t turn = 0; turn < hosts_.size(); ++turn) any_host()->agent->work(now);
}

void FakeFleet::advance_platform(Host& host, Millis now) {
  if (host.phase == Phase::kPending) {
    const bool starts = random_->chance(0.3);
    if (starts) host.phase = Phase::kRunning;
    return tell_(host.id, HostPending{starts ? "" : "the queue is long"});
  }
  if (!std::exchange(host.told_of_fate, true)) return tell_(host.id, host.fate);
  if (host.phase == Phase::kEnding && random_->chance(0.7)) return;
  disconnect(host);
  if (host.terms->needs_transfer) lose_disk(host, now);
  host.phase = host.fate.returns ? Phase::kPending : Phase::kEnded;
  host.told_of_fate = !host.fate.returns;
  tell_(host.id, HostGone{});
}

void FakeFleet::lose_disk(Host& host, Millis now) {
  host.agent->die(false, now);
  host.own_disk.clear();
}

void FakeFleet::inject_fault(Millis now) {
  Host* host = any_host();
  if (host == nullptr || host->phase != Phase::kRunning) return;
  const std::size_t fault = random_->below(host->id.empty() ? 4 : 9);
  if (fault < 2) {
    count("lost agents");
    disconnect(*host);
    if (random_->chance(0.7)) return host->agent->die(true, now);
    count("lost disks");
    lose_disk(*host, now);
  } else if (fault < 3) {
    disconnect(*host);
  } else if (fault < 4) {
    for (Gpu& gpu : host->agent->host().gpus) gpu.used_by = random_->chance(0.35) ? "a desktop" : "";
    if (host->connected) tell_(host->id, host->agent->host());
  } else if (fault < 6 || !host->terms->on_demand) {
    count("partitions");
    host->was_troubled = true;
    host->cut_off = !host->cut_off;
    disconnect(*host);
  } else {
    host->phase = Phase::kEnding;
    host->was_troubled = true;
    host->fate = {{.cause = Exit::Cause::kPreempted, .detail = "it was preempted"}, random_->chance(0.5)};
    if (host->fate.returns) count("requeued jobs");
    host->agent->terminate(now);
  }
}

void FakeFleet::heal() {
  accounts.is_healed = true;
  for (auto& [id, host] : hosts_) {
    host.cut_off = false;
    for (Gpu& gpu : host.agent->host().gpus) gpu.used_by.clear();
    if (host.connected) tell_(id, host.agent->host());
  }
}

// ---- The end

void FakeFleet::finish(const Experiment& experiment) {
  set_unknown_aside(state_folder, with_all_counts(experiment));
  std::erase_if(hosts_, [](const auto& entry) { return entry.second.terms->on_demand; });
  heal();
  deliver_all_orders();
  for (auto& [id, host] : hosts_) {
    disconnect(host);
    connect(host);
  }
}

void FakeFleet::deliver_all_orders() {
  for (auto& [id, host] : hosts_) {
    while (!host.commands.empty()) deliver_command(host, 0);
  }
}

std::int64_t FakeFleet::running() const {
  std::set<TrialId> trials;
  for (const auto& [id, host] : hosts_) host.agent->add_running(trials);
  return std::ssize(trials);
}

void FakeFleet::check_nothing_is_left(const Experiment& experiment) const {
  for (const auto& [id, host] : hosts_) {
    check(!host.agent->holds_spools(), "nothing is left on the agent of", id);
    for (const CheckpointId& copy : host.own_disk) {
      const auto holds = [&copy](const Trial& trial) { return trial.find_checkpoint(copy) != nullptr; };
      check(std::ranges::any_of(experiment.runs(), holds), "no host keeps a checkpoint that was released:", copy);
    }
  }
}

}  // namespace trimtab::simulator
