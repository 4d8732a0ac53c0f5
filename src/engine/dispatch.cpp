#include "engine/dispatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace trimtab {
namespace {

using Cause = Exit::Cause;

// Preemption, a time limit and a lack of memory all look like this from inside the job.
bool may_be_platforms_doing(const Exit& exit) {
  constexpr std::int64_t kFromShell = 128;
  if (exit.cause != Cause::kSignaled && exit.cause != Cause::kExited) return exit.cause == Cause::kLost;
  const std::int64_t signal = exit.cause == Cause::kSignaled ? exit.code : exit.code - kFromShell;
  return signal == SIGTERM || signal == SIGKILL;
}

Exit overruled(const Exit& own, const std::optional<Exit>& verdict) {
  if (!verdict || !may_be_platforms_doing(own)) return own;
  Exit exit = *verdict;
  if (exit.stderr_tail.empty()) exit.stderr_tail = own.stderr_tail;
  return exit;
}

bool is_wanted(const Checkpoint& checkpoint) { return checkpoint.uncollected && !checkpoint.surplus; }

}  // namespace

// ---- Starting

void Dispatch::start(const Trial& trial, Placement placement) {
  attempts_->start(trial, std::move(placement));
  hosts_->occupy(trial);
  const Attempt& attempt = trial.attempts.back();
  const auto [owner, restored] = restore_point(recorder_->experiment(), trial);
  if (restored != nullptr && attempt.placement.apart &&
      std::ranges::count(restored->hosts, attempt.placement.host) == 0) {
    recorder_->record(owner, CheckpointCopied{restored->id, attempt.placement.host});
  }
  follow(trial);
}

void Dispatch::follow(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  const Host& host = hosts_->of(trial);
  Errands& errands = errands_[trial.id];
  errands.withheld = false;
  if (!attempt.restore.empty() && attempt.pid == 0) {
    const Checkpoint* restored = restore_point(recorder_->experiment(), trial).checkpoint;
    if (restored == nullptr || restored->id != attempt.restore) {
      const Exit lost{.cause = Cause::kLost, .detail = "the checkpoint that it was to start from is gone"};
      return give_up(trial, lost);
    }
    errands.withheld = restored->uncollected && restored->hosts.front() != host.id;
    if (errands.withheld) {
      withheld_for_.emplace(restored->id, trial.id);
      due_.insert(trial.id);
      return explain(trial, fmt::format("waiting for checkpoint {} from {}", restored->id, restored->hosts.front()));
    }
  }
  explain(trial, host.unreachable.empty() ? host.pending : attempt.delay);
  attempts_->follow(trial);
}

void Dispatch::explain(const Trial& trial, const std::string& delay) {
  if (trial.attempts.back().delay != delay) recorder_->record(trial.id, AttemptDelayed{delay});
}

// ---- News

void Dispatch::receive(const HostId& id, HostNews news) {
  if (Host* host = hosts_->find(id)) std::visit([this, host](auto& one) { this->on(*host, one); }, news);
}

void Dispatch::review(Host& host) {
  due_.insert(host.trials.begin(), host.trials.end());
  hosts_->review(host);
}

// Brings the agent and the journal into agreement, whichever of them has been away.
void Dispatch::on(Host& host, Welcome& welcome) {
  host.connected = true;
  host.unreachable.clear();
  host.pending.clear();
  for (const AttemptKey key : welcome.held) {
    if (!attempts_->is_open(key)) recorder_->order(host.id, ReleaseAttempt{key});
  }
  if (host.terms->apart) drop_strays(host.id, welcome.checkpoints);
  const std::set<TrialId> trials = host.trials;
  on(host, welcome.host);
  for (const TrialId id : trials) {
    errands_[id] = {.verdict = errands_[id].verdict};
    attempts_->forget_early_records(trial(id).key());
    follow(trial(id));
  }
}

void Dispatch::on(Host& host, HostFacts& facts) {
  if (!host.id.empty() && !host.terms->on_demand) facts.name = host.id;
  host.facts = std::move(facts);
  review(host);
}

void Dispatch::on(Host& host, AttemptRecord& record) {
  if (!attempts_->is_open(record.key)) return recorder_->order(host.id, ReleaseAttempt{record.key});
  const Trial& subject = trial(record.key.trial);
  auto last = attempts_->receive(std::move(record), host.terms->on_demand && host.facts ? host.facts->name : "");
  if (!last) return;
  if (host.id.empty()) return conclude(subject, std::get<Exit>(std::move(last->body)), last->time);
  errands_[subject.id].exit = std::move(last);
  due_.insert(subject.id);
}

void Dispatch::on(Host& host, Parted& /*parted*/) {
  host.connected = false;
  hosts_->review(host);
}

void Dispatch::on(Host& host, Unreachable& unreachable) {
  host.connected = false;
  host.pending.clear();
  host.unreachable = std::move(unreachable.reason);
  const std::string delay = fmt::format("{} is out of reach, and is given up after {}: {}", host.id,
                                        format_duration(host.terms->lost_after), host.unreachable);
  for (const TrialId id : host.trials) explain(trial(id), delay);
  review(host);
}

void Dispatch::on(Host& host, Pending& pending) {
  host.unreachable.clear();
  host.pending = std::move(pending.reason);
  for (const TrialId id : host.trials) explain(trial(id), host.pending);
  review(host);
}

void Dispatch::on(Host& /*host*/, Confirmed& confirmed) {
  if (!attempts_->is_open(confirmed.key)) return;
  errands_[confirmed.key.trial].confirmation = Answer::kGiven;
  due_.insert(confirmed.key.trial);
}

void Dispatch::on(Host& host, Doomed& doomed) {
  host.doomed = true;
  host.returns = doomed.returns;
  const std::string& experiment_id = recorder_->experiment().configuration().experiment_id;
  for (const TrialId id : host.trials) {
    Exit& verdict = errands_[id].verdict.emplace(doomed.verdict);
    // Earlier trials used up a part of its time.
    if (verdict.cause == Cause::kTimedOut && host.terms->reuse &&
        host.id != host_name_for(experiment_id, trial(id).key())) {
      verdict.cause = Cause::kPreempted;
    }
  }
  review(host);
}

void Dispatch::on(Host& host, Gone& /*gone*/) {
  host.connected = false;
  for (const TrialId id : std::set(host.trials)) {
    if (const std::optional<Exit> verdict = errands_[id].verdict) give_up(trial(id), *verdict);
  }
}

void Dispatch::on(Host& /*host*/, CheckpointCollected& collected) {
  if (!is_collecting(collected.trial, collected.id)) return;
  errands_[collected.trial].collecting.clear();
  const Trial& owner = trial(collected.trial);
  if (!collected.failure.empty())
    return lose_checkpoint(owner, *owner.find_checkpoint(collected.id), collected.failure);
  recorder_->record(owner.id, CheckpointCopied{collected.id, kThisMachine});
  for (auto [clone, end] = withheld_for_.equal_range(collected.id); clone != end; ++clone) due_.insert(clone->second);
  withheld_for_.erase(collected.id);
}

void Dispatch::on(Host& /*host*/, FilesCollected& collected) {
  if (!attempts_->is_open(collected.key)) return;
  Errands& errands = errands_[collected.key.trial];
  errands.files = Answer::kGiven;
  errands.files_failure = std::move(collected.failure);
  due_.insert(collected.key.trial);
}

void Dispatch::pass_time() {
  for (const HostId& id : hosts_->pass_time()) {
    const Host& host = *hosts_->find(id);
    const Exit lost{.cause = Cause::kLost,
                    .detail = fmt::format("{} was out of reach for {} (executor.lost_after), and what it had not sent "
                                          "by then does not count: {}",
                                          id, format_duration(host.terms->lost_after), host.unreachable)};
    for (const TrialId stranded : std::set(host.trials))
      give_up(trial(stranded), errands_[stranded].verdict.value_or(lost));
  }
}

// ---- Collecting and ending

bool Dispatch::tend(const std::set<TrialId>& changed) {
  has_concluded_ = false;
  std::set<TrialId> due = std::exchange(due_, {});
  due.insert(changed.begin(), changed.end());
  for (const TrialId id : due) {
    if (trial(id).open_attempt() != nullptr) advance(trial(id));
  }
  return has_concluded_;
}

void Dispatch::advance(const Trial& trial) {
  const Attempt& attempt = trial.attempts.back();
  const Host& host = hosts_->of(trial);
  Errands& errands = errands_[trial.id];
  if (attempt.halt && attempt.next_record == 0 && (errands.withheld || (!host.pending.empty() && !host.connected))) {
    return conclude(trial, {.cause = Cause::kStopped}, recorder_->now());
  }
  if (errands.withheld && !withheld_for_.contains(attempt.restore)) return follow(trial);
  if (!host.connected || host.id.empty()) return;
  collect_checkpoint(trial, errands);
  if (!errands.exit) return;

  const Exit& exit = std::get<Exit>(errands.exit->body);
  const auto awaits = [&](bool is_needed, Answer& answer, auto order) {
    if (!is_needed || answer == Answer::kGiven) return false;
    if (std::exchange(answer, Answer::kAwaited) == Answer::kNotAsked) recorder_->order(host.id, order);
    return true;
  };
  const bool awaits_files = awaits(attempt.placement.apart, errands.files, CollectFiles{trial.key()});
  const bool is_in_doubt = host.terms->on_demand && !errands.verdict && may_be_platforms_doing(exit);
  if (awaits(is_in_doubt, errands.confirmation, ConfirmHost{trial.key()}) || awaits_files) return;
  if (errands.collecting.empty()) conclude(trial, overruled(exit, errands.verdict), errands.exit->time);
}

// One at a time and to its end, so that a trial which saves faster than they travel still gets some across.
void Dispatch::collect_checkpoint(const Trial& trial, Errands& errands) {
  if (!errands.collecting.empty()) return;
  const Checkpoint* next = nullptr;
  for (const Checkpoint& checkpoint : trial.checkpoints) {
    if (!is_wanted(checkpoint)) continue;
    next = &checkpoint;
    if (withheld_for_.contains(checkpoint.id)) break;
  }
  if (next == nullptr) return;
  errands.collecting = next->id;
  recorder_->order(next->hosts.front(), CollectCheckpoint{trial.id, next->id});
}

bool Dispatch::is_collecting(TrialId trial, const CheckpointId& id) const {
  const auto errands = errands_.find(trial);
  return errands != errands_.end() && errands->second.collecting == id;
}

void Dispatch::lose_checkpoint(const Trial& trial, const Checkpoint& checkpoint, const std::string& why) {
  recorder_->record(trial.id, Remarked{fmt::format("its checkpoint of step {} could not be collected from {}: {}",
                                                   checkpoint.step, checkpoint.hosts.front(), why)});
  for (auto [clone, end] = withheld_for_.equal_range(checkpoint.id); clone != end; ++clone) due_.insert(clone->second);
  withheld_for_.erase(checkpoint.id);
  recorder_->release(trial, checkpoint);
  has_concluded_ = true;
}

// An end that the agent has told of stands, though its files are gone.
void Dispatch::give_up(const Trial& trial, const Exit& cause) {
  Errands& errands = errands_[trial.id];
  for (const Checkpoint& checkpoint : std::vector(trial.checkpoints)) {
    if (is_wanted(checkpoint)) lose_checkpoint(trial, checkpoint, "the host was gone first");
  }
  if (!errands.exit) return conclude(trial, cause, recorder_->now());
  if (trial.attempts.back().placement.apart && errands.files != Answer::kGiven) {
    if (!recorder_->spec().outputs.empty()) return conclude(trial, cause, recorder_->now());
    errands.files_failure = "the host was gone first";
  }
  conclude(trial, overruled(std::get<Exit>(errands.exit->body), cause), errands.exit->time);
}

void Dispatch::conclude(const Trial& trial, Exit exit, Millis time) {
  const auto errands = errands_.extract(trial.id);
  if (errands && !errands.mapped().files_failure.empty()) {
    const std::string failure = fmt::format("its folder and log could not be collected from {}: {}",
                                            trial.attempts.back().placement.host, errands.mapped().files_failure);
    recorder_->record(trial.id, Remarked{failure});
    const bool ran_well = exit.cause == Cause::kExited && exit.code == 0;
    if (ran_well && !recorder_->spec().outputs.empty()) exit = {.cause = Cause::kNotStarted, .detail = failure};
  }
  attempts_->conclude(trial, exit, time);
  hosts_->vacate(trial, exit);
  has_concluded_ = true;
  on_ended_(trial, exit);
}

void Dispatch::drop_strays(const HostId& host, std::span<const CheckpointId> on_disk) {
  for (const CheckpointId& id : on_disk) {
    const auto owner = parse_integer(id.substr(0, id.find('.')));
    if (!owner || *owner < 0 || *owner >= recorder_->experiment().next_id()) continue;
    const Trial& saver = trial(*owner);
    const bool report_may_follow = saver.open_attempt() != nullptr && id.starts_with(saver.key().text() + ".");
    if (!report_may_follow && saver.find_checkpoint(id) == nullptr) recorder_->order(host, DropCheckpoint{id});
  }
}

}  // namespace trimtab
