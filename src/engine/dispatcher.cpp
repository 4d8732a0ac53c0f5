#include "engine/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/own_entries.h"
#include "core/shell_failure.h"
#include "engine/failure_reason.h"

namespace trimtab {
namespace {

using Cause = Exit::Cause;

// Workers never end at quite the same time, so only a longer wait for the rest is recorded as a delay.
constexpr Millis kStragglerGrace = 5000;

// Preemption, a time limit and a lack of memory all look like SIGTERM, SIGKILL or a lost agent from inside the job.
bool may_be_caused_by_platform(const Exit& exit) {
  if (exit.cause != Cause::kSignaled && exit.cause != Cause::kExited) return exit.cause == Cause::kLost;
  const std::int64_t signal = exit.cause == Cause::kSignaled ? exit.code : exit.code - kShellSignalBase;
  return signal == SIGTERM || signal == SIGKILL;
}

Exit attribute_to_platform(const Exit& own, const std::optional<Exit>& platform_exit) {
  if (!platform_exit || !may_be_caused_by_platform(own)) return own;
  Exit exit = *platform_exit;
  if (exit.stderr_tail.empty()) exit.stderr_tail = own.stderr_tail;
  exit.left_files = own.left_files;
  return exit;
}

bool is_wanted(const Checkpoint& checkpoint) { return checkpoint.uncollected && !checkpoint.surplus; }

// Why the host cannot work at present; empty if it can.
std::string delay_at(const Host& host) {
  if (host.unreachable.empty()) return host.pending;
  return fmt::format("{} is out of reach, and is given up after {}: {}", host.id,
                     format_duration(host.executor->lost_after), host.unreachable);
}

}  // namespace

// ---- Starting

void Dispatcher::start(const Trial& trial, std::vector<Placement> by_rank) {
  attempts_->start(trial, std::move(by_rank));
  hosts_->occupy(trial);
  const Attempt& attempt = trial.attempts.back();
  const auto [owner, restored] = restore_point(recorder_->experiment(), trial);
  if (restored != nullptr && attempt.placement.needs_transfer) {
    for (const HostRanks& ranks : ranks_by_host(attempt)) {
      if (std::ranges::count(restored->hosts, ranks.host) == 0)
        recorder_->record(owner, CheckpointCopied{restored->id, ranks.host});
    }
  }
  for (const AttemptKey key : trial.worker_keys()) {
    if (attempts_->is_open(key)) start_or_attach(key, false);
  }
}

void Dispatcher::start_or_attach(AttemptKey key, bool has_begun) {
  const Trial& subject = trial(key.trial);
  const Attempt& attempt = subject.attempts.back();
  WorkerState& state = workers_[key];
  if (state.end) return;
  state.held_back.reset();
  if (attempt.worker(key.rank).pid == 0) {
    const Checkpoint* restored = checkpoint_being_restored(recorder_->experiment(), subject);
    if (restored == nullptr && !attempt.restore.empty())
      return give_up(key, {.cause = Cause::kLost, .detail = "the checkpoint to start from is gone"});
    // Even a peer that has begun waits for the meeting point, since its agent may have to start it anew.
    if (!has_begun || key.rank > 0) state.held_back = obstacle_to(key, restored);
    if (state.held_back) return;
  }
  attempts_->start_or_attach(key, hosts_->of(subject, 0).address, hosts_->cpu_share(hosts_->of(subject, key.rank)));
  if (const auto aborted = aborted_gangs_.find(key.trial); aborted != aborted_gangs_.end())
    recorder_->command(subject, StopAttempt{key, aborted->second}, key.rank);
}

// A gang starts whole or not at all: rank 0 once every host has all that it needs, and the peers once they can be told
// where to reach rank 0.
std::optional<std::string> Dispatcher::obstacle_to(AttemptKey key, const Checkpoint* restored) {
  const Trial& subject = trial(key.trial);
  const Attempt& attempt = subject.attempts.back();
  if (key.rank > 0) return attempt.pid == 0 ? std::optional("") : std::optional<std::string>();
  const std::vector<HostRanks> by_host = ranks_by_host(attempt);
  for (const HostRanks& ranks : by_host) {
    if (restored != nullptr && restored->uncollected && restored->hosts.front() != ranks.host) {
      awaiting_checkpoint_[restored->id].insert(key.trial);
      return fmt::format("waiting for checkpoint {} from {}", restored->id, restored->hosts.front());
    }
    const Host& host = hosts_->of(subject, ranks.first_rank);
    if (by_host.size() > 1 && (!host.facts || !delay_at(host).empty())) return "";
  }
  return std::nullopt;
}

bool Dispatcher::has_stragglers(const Trial& trial) const {
  const auto first = workers_.find(trial.key());
  if (first == workers_.end() || trial.attempts.back().halt || aborted_gangs_.contains(trial.id)) return false;
  const std::optional<WorkerEnd>& end = first->second.end;
  return end && recorder_->now() >= end->time + kStragglerGrace;
}

void Dispatcher::record_delay(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  std::string delay;
  for (AttemptKey key = trial.key(); key.rank < attempt.size() && delay.empty(); ++key.rank) {
    const WorkerState& state = workers_[key];
    if (state.end) continue;
    delay = state.held_back.value_or("");
    if (delay.empty()) delay = delay_at(hosts_->of(trial, key.rank));
    if (delay.empty() && !state.reported && has_stragglers(trial))
      delay = fmt::format("rank 0 has ended, and rank {} has not yet", key.rank);
  }
  if (attempt.delay != delay) recorder_->record(trial.id, AttemptDelayed{delay});
}

// ---- Updates about hosts

void Dispatcher::receive(const HostId& id, HostUpdate news) {
  if (Host* host = hosts_->find(id)) std::visit([this, host](auto& one) { this->on(*host, one); }, news);
}

void Dispatcher::refresh(Host& host) {
  for (const AttemptKey key : host.workers) due_.insert(key.trial);
  hosts_->refresh(host);
}

// Brings the agent and the journal into agreement, whichever of them has been away.
void Dispatcher::on(Host& host, Welcome& welcome) {
  host.connected = true;
  host.unreachable.clear();
  host.pending.clear();
  for (const AttemptKey key : welcome.held) {
    if (!host.workers.contains(key)) recorder_->order(host.id, ReleaseAttempt{key});
  }
  if (host.executor->needs_transfer) drop_orphans(host.id, welcome.checkpoints);
  const std::set<AttemptKey> workers = host.workers;
  const std::set<AttemptKey> held(welcome.held.begin(), welcome.held.end());
  on(host, welcome.host);
  for (const AttemptKey key : workers) {
    if (!attempts_->is_open(key)) continue;
    WorkerState& state = workers_[key];
    if (!state.end) state = {.platform_exit = state.platform_exit};
    attempts_->forget_out_of_order_records(key);
    start_or_attach(key, held.contains(key));
  }
}

void Dispatcher::on(Host& host, HostFacts& facts) {
  if (!host.id.empty() && !host.executor->on_demand) facts.name = host.id;
  if (!host.facts) host.reached_at = recorder_->now();
  host.facts = std::move(facts);
  host.was_asked_for_gpus = recorder_->spec().resources.gpus > 0;
  refresh(host);
}

void Dispatcher::on(Host& host, AttemptRecord& record) {
  const AttemptKey key = record.key;
  if (!attempts_->is_open(key)) return recorder_->order(host.id, ReleaseAttempt{key});
  WorkerState& state = workers_[key];
  if (state.end) return;
  auto last = attempts_->receive(std::move(record), host.executor->on_demand && host.facts ? host.facts->name : "");
  if (!last) return;
  state.reported = {std::get<Exit>(std::move(last->body)), last->time};
  if (host.id.empty()) return finish(key, *state.reported);
  due_.insert(key.trial);
  if (!is_clean(state.reported->exit)) abort_gang(trial(key.trial));
}

void Dispatcher::on(Host& host, HostDisconnected& /*disconnected*/) {
  host.connected = false;
  hosts_->refresh(host);
}

void Dispatcher::on(Host& host, HostUnreachable& unreachable) {
  host.connected = false;
  host.pending.clear();
  host.unreachable = std::move(unreachable.reason);
  refresh(host);
}

void Dispatcher::on(Host& host, HostPending& pending) {
  host.unreachable.clear();
  host.pending = std::move(pending.reason);
  refresh(host);
}

void Dispatcher::on(Host& /*host*/, ExitConfirmed& confirmed) {
  if (!attempts_->is_open(confirmed.key)) return;
  workers_[confirmed.key].confirmation = RequestState::kAnswered;
  due_.insert(confirmed.key.trial);
}

void Dispatcher::on(Host& /*host*/, StopAcknowledged& acknowledged) {
  if (attempts_->is_open(acknowledged.key)) attempts_->note_stop_acknowledged(acknowledged.key);
}

void Dispatcher::on(Host& host, HostTerminating& notice) {
  host.terminating = true;
  host.will_restart = notice.returns;
  const std::string& experiment_id = recorder_->experiment().configuration().experiment_id;
  for (const AttemptKey key : host.workers) {
    Exit& platform_exit = workers_[key].platform_exit.emplace(notice.verdict);
    // A reused host's time limit is not this trial's fault, since earlier trials used up a part of the time.
    if (platform_exit.cause == Cause::kTimedOut && host.executor->reuse &&
        host.id != host_name_for(experiment_id, *host.workers.begin())) {
      platform_exit.cause = Cause::kPreempted;
    }
    // The ranks on other hosts get their SIGTERM with this one, so that all can save together. The platform does that
    // itself for the hosts of one job.
    const WorkerState& state = workers_[key];
    const bool is_spread = !host.request.group.empty() && !host.executor->grants_groups;
    if (is_spread && !state.reported && !state.end) abort_gang(trial(key.trial), StopAttempt::When::kWithSignal);
  }
  refresh(host);
}

void Dispatcher::on(Host& host, HostGone& /*gone*/) {
  host.connected = false;
  for (const AttemptKey key : std::set(host.workers)) {
    if (!attempts_->is_open(key)) continue;
    if (const std::optional<Exit> platform_exit = workers_[key].platform_exit) give_up(key, *platform_exit);
  }
}

void Dispatcher::on(Host& /*host*/, CheckpointCollected& collected) {
  if (!is_collecting(collected.trial, collected.id)) return;
  const Trial& owner = trial(collected.trial);
  workers_[owner.key()].collecting.clear();
  if (!collected.failure.empty())
    return lose_checkpoint(owner, *owner.find_checkpoint(collected.id), collected.failure);
  recorder_->record(owner.id, CheckpointCopied{collected.id, kThisMachine});
  wake_those_waiting_for(collected.id);
}

void Dispatcher::wake_those_waiting_for(const CheckpointId& id) {
  if (auto waiting = awaiting_checkpoint_.extract(id)) due_.merge(waiting.mapped());
}

void Dispatcher::on(Host& /*host*/, FilesCollected& collected) {
  if (!attempts_->is_open(collected.key)) return;
  WorkerState& state = workers_[collected.key];
  state.files = RequestState::kAnswered;
  state.files_failure = std::move(collected.failure);
  due_.insert(collected.key.trial);
}

void Dispatcher::handle_timeouts() {
  for (const HostId& id : hosts_->handle_timeouts()) {
    const Host* host = hosts_->find(id);
    if (host == nullptr) continue;
    const Exit lost{.cause = Cause::kLost,
                    .detail = fmt::format("{} was out of reach for {} (executor.lost_after), and what the host had not "
                                          "sent by then does not count: {}",
                                          id, format_duration(host->executor->lost_after), host->unreachable)};
    for (const AttemptKey key : std::set(host->workers)) {
      if (attempts_->is_open(key)) give_up(key, workers_[key].platform_exit.value_or(lost));
    }
  }
  for (const auto& [key, why] : hosts_->overdue_gangs()) give_up(key, {.cause = Cause::kPreempted, .detail = why});
  std::erase_if(awaiting_stragglers_, [this](TrialId id) {
    const bool is_due = has_stragglers(trial(id));
    if (is_due) due_.insert(id);
    return is_due;
  });
}

// ---- Collecting and ending

bool Dispatcher::tend(const std::set<TrialId>& changed) {
  made_progress_ = false;
  std::set<TrialId> due = std::exchange(due_, {});
  due.insert(changed.begin(), changed.end());
  for (const TrialId id : due) {
    const Trial& subject = trial(id);
    for (AttemptKey key = subject.key(); attempts_->is_open(key); ++key.rank) advance(key);
    if (subject.open_attempt() != nullptr) record_delay(subject);
  }
  attempts_->release_peers();
  return made_progress_ || !due_.empty();
}

void Dispatcher::advance(AttemptKey key) {
  const Trial& subject = trial(key.trial);
  const Attempt& attempt = subject.attempts.back();
  const Host& host = hosts_->of(subject, key.rank);
  WorkerState& state = workers_[key];
  if (state.end) return;
  const bool is_ending = attempt.halt || aborted_gangs_.contains(key.trial);
  const bool is_silent = key.rank == 0 ? attempt.next_record == 0 : attempt.worker(key.rank).pid == 0;
  if (is_ending && is_silent && (state.held_back || (!host.pending.empty() && !host.connected)))
    return finish(key, {{.cause = Cause::kStopped}, recorder_->now()});
  if (state.held_back) return start_or_attach(key, false);
  if (!host.connected || host.id.empty()) return;
  if (key.rank == 0) collect_checkpoint(subject, state);
  if (!state.reported) return;

  const auto awaits = [&](bool is_needed, RequestState& answer, auto order) {
    if (!is_needed || answer == RequestState::kAnswered) return false;
    if (std::exchange(answer, RequestState::kSent) == RequestState::kNotSent) recorder_->order(host.id, order);
    return true;
  };
  const bool awaits_files =
      attempt.placement.needs_transfer && (is_folder_in_use(key, host) || awaits(true, state.files, CollectFiles{key}));
  const bool is_in_doubt =
      host.executor->on_demand && !state.platform_exit && may_be_caused_by_platform(state.reported->exit);
  if (awaits(is_in_doubt, state.confirmation, ConfirmExit{key}) || awaits_files) return;
  if (state.collecting.empty())
    finish(key, {attribute_to_platform(state.reported->exit, state.platform_exit), state.reported->time});
}

// The trial's folder is collected with rank 0's files, and the other ranks on that host may still be writing into it.
bool Dispatcher::is_folder_in_use(AttemptKey key, const Host& host) {
  if (key.rank > 0) return false;
  for (key.rank = 1; host.workers.contains(key); ++key.rank) {
    if (!workers_[key].reported && !workers_[key].end) return true;
  }
  return false;
}

// Checkpoints are collected one at a time, and no copy is abandoned. A trial that saves faster than they travel then
// still gets some across.
void Dispatcher::collect_checkpoint(const Trial& trial, WorkerState& state) {
  if (!state.collecting.empty()) return;
  const Checkpoint* next = nullptr;
  for (const Checkpoint& checkpoint : trial.checkpoints) {
    if (!is_wanted(checkpoint)) continue;
    next = &checkpoint;
    if (awaiting_checkpoint_.contains(checkpoint.id)) break;
  }
  if (next == nullptr) return;
  state.collecting = next->id;
  recorder_->order(next->hosts.front(), CollectCheckpoint{trial.id, next->id});
}

bool Dispatcher::is_collecting(TrialId trial, const CheckpointId& id) const {
  const auto state = workers_.find(this->trial(trial).key());
  return state != workers_.end() && state->second.collecting == id;
}

void Dispatcher::lose_checkpoint(const Trial& trial, const Checkpoint& checkpoint, const std::string& why) {
  recorder_->record(trial.id, Remarked{fmt::format("the checkpoint of step {} could not be collected from {}: {}",
                                                   checkpoint.step, checkpoint.hosts.front(), why)});
  wake_those_waiting_for(checkpoint.id);
  recorder_->release(trial, checkpoint);
  made_progress_ = true;
}

// Ends a worker whose host is gone. An end that the agent has reported stands, though the worker's files are lost.
void Dispatcher::give_up(AttemptKey key, const Exit& cause) {
  const Trial& subject = trial(key.trial);
  WorkerState& state = workers_[key];
  if (state.end) return;
  state.collecting.clear();
  for (const Checkpoint& checkpoint : std::vector(subject.checkpoints)) {
    if (key.rank == 0 && is_wanted(checkpoint))
      lose_checkpoint(subject, checkpoint, "the host was gone before the copy was complete");
  }
  if (!state.reported) return finish(key, {cause, recorder_->now()});
  if (subject.attempts.back().placement.needs_transfer && state.files != RequestState::kAnswered) {
    if (key.rank == 0 && !recorder_->spec().outputs.empty()) return finish(key, {cause, recorder_->now()});
    state.files_failure = "the host was gone before the copy was complete";
  }
  finish(key, {attribute_to_platform(state.reported->exit, cause), state.reported->time});
}

void Dispatcher::abort_gang(const Trial& trial, StopAttempt::When when) {
  if (trial.attempts.back().peers.empty()) return;
  const auto [aborted, is_new] = aborted_gangs_.try_emplace(trial.id, when);
  if (!is_new && (when == StopAttempt::When::kNow || std::exchange(aborted->second, when) == when)) return;
  for (const AttemptKey key : trial.worker_keys()) recorder_->command(trial, StopAttempt{key, when}, key.rank);
}

void Dispatcher::finish(AttemptKey key, WorkerEnd end) {
  const Trial& subject = trial(key.trial);
  const Attempt& attempt = subject.attempts.back();
  WorkerState& state = workers_[key];
  if (!state.files_failure.empty()) {
    const std::string what = key.rank == 0 ? "the trial's folder and log" : fmt::format("the log of rank {}", key.rank);
    const std::string failure = fmt::format("{} could not be collected from {}: {}", what,
                                            attempt.worker(key.rank).placement.host, state.files_failure);
    recorder_->record(subject.id, Remarked{failure});
    if (key.rank == 0 && is_clean(end.exit) && !recorder_->spec().outputs.empty())
      end.exit = {.cause = Cause::kNotStarted, .detail = failure};
  }
  // If rank 0 ends without having been spawned, the peers would wait for it for ever.
  const bool aborts_gang = !is_clean(end.exit) || (key.rank == 0 && attempt.pid == 0);
  state.end = std::move(end);
  const std::vector<AttemptKey> keys = subject.worker_keys();
  if (std::ranges::all_of(keys, [this](AttemptKey one) { return workers_[one].end.has_value(); }))
    return conclude(subject, keys);
  due_.insert(subject.id);
  if (key.rank == 0) awaiting_stragglers_.insert(subject.id);
  if (aborts_gang) abort_gang(subject);
}

void Dispatcher::conclude(const Trial& trial, std::span<const AttemptKey> keys) {
  std::vector<WorkerEnd> ends;
  for (const AttemptKey key : keys) {
    const WorkerState state = std::move(workers_.extract(key).mapped());
    ends.emplace_back(state.end.value_or(WorkerEnd{})).platform_exit = state.platform_exit;
  }
  aborted_gangs_.erase(trial.id);
  awaiting_stragglers_.erase(trial.id);
  AttemptExit ended = combine_exits(ends, trial.attempts.back().halt.has_value());
  ended.exit.left_files = std::ranges::any_of(ends, [](const WorkerEnd& end) { return end.exit.left_files; });
  // The command has worked before, so the missing program is the host's fault and not the trial's.
  if (Exit& exit = ended.exit;
      recorder_->experiment().count_runs(TrialState::kSucceeded) > 0 && lacks_named_program(exit, recorder_->spec())) {
    if (exit.cause == Cause::kExited) exit.detail = failure_reason(exit, recorder_->spec());
    exit.cause = Cause::kHostTrouble;
  }
  attempts_->conclude(trial, ended);
  if (ended.exit.cause == Cause::kNoCheckpoint) forget_restore_point(trial);
  hosts_->vacate(trial, ended.rank, ended.exit);
  made_progress_ = true;
  on_ended_(trial, ended.exit);
}

void Dispatcher::forget_restore_point(const Trial& trial) {
  const auto [owner, checkpoint] = restore_point(recorder_->experiment(), trial);
  if (checkpoint == nullptr || checkpoint->id != trial.attempts.back().restore) return;
  recorder_->record(trial.id,
                    Remarked{fmt::format("the trial goes on without the checkpoint from step {}, whose folder is gone",
                                         checkpoint->step)});
  recorder_->release(this->trial(owner), *checkpoint);
}

bool Dispatcher::is_orphan(const HostId& host, const CheckpointId& id) const {
  const auto maker = attempt_of_entry("checkpoints", id);
  if (!maker) return false;
  // The journal does not know the attempt, as after a backup was put back. Such a checkpoint is set aside in the state
  // folder, and of no use on other hosts.
  if (!recorder_->experiment().has_run(maker->trial) || maker->attempt >= std::ssize(trial(maker->trial).attempts))
    return !host.empty();
  const Trial& saver = trial(maker->trial);
  if (const Checkpoint* listed = saver.find_checkpoint(id))
    return !host.empty() && std::ranges::count(listed->hosts, host) == 0;
  const bool report_may_follow = saver.open_attempt() != nullptr && *maker == saver.key() &&
                                 (host.empty() || saver.attempts.back().placement.host == host);
  return !report_may_follow;
}

void Dispatcher::drop_orphans(const HostId& host, std::span<const CheckpointId> on_disk) {
  for (const CheckpointId& id : on_disk) {
    if (is_orphan(host, id)) recorder_->order(host, DropCheckpoint{id});
  }
}

}  // namespace trimtab
