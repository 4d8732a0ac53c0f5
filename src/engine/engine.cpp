#include "engine/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/ranking.h"
#include "engine/file_uses.h"
#include "engine/outcome.h"

namespace trimtab {
namespace {

bool shows_success(const Trial& trial, const Spec& spec) {
  return !trial.attempts.empty() && (has_result(trial, spec) || trial.state == TrialState::kPaused);
}

// Ends the queued and paused runs that have a value, which then compete with that value.
void time_out_waiting_runs(Recorder& recorder, const std::string& reason) {
  for (const Trial& run : recorder.experiment().runs()) {
    if (run.is_live() && run.open_attempt() == nullptr && run.result.value(recorder.spec().objectives.front()))
      recorder.change_state(run, TrialState::kTimedOut, reason);
  }
}

bool asks_for_the_same(const Spec& one, const Spec& other) {
  return to_value(one)["resources"] == to_value(other)["resources"];
}

bool ranks_the_same(const Spec& one, const Spec& other) {
  const auto meaning = [](const Objective& objective) {
    return std::tie(objective.metric, objective.goal, objective.take);
  };
  return std::ranges::equal(one.objectives, other.objectives, {}, meaning, meaning);
}

}  // namespace

Engine::Engine(Experiment experiment)
    : recorder_(std::move(experiment)),
      scheduler_client_(recorder_),
      attempts_(recorder_, scheduler_client_, scheduler_) {}

void Engine::configure(Configured configured) {
  if (running_ && !asks_for_the_same(experiment().spec(), configured.configuration->spec)) is_resized_ = true;
  const bool ranks_anew =
      experiment().is_configured() && !ranks_the_same(experiment().spec(), configured.configuration->spec);
  // A changed program may heed the seed that it used to ignore.
  const bool may_vary_now = experiment().status().race.runs_agree && !configured.accepted_changes.empty();
  recorder_.record(kNoTrial, std::move(configured));
  if (ranks_anew) forget_standings(recorder_);
  if (may_vary_now) recorder_.record(kNoTrial, Race{});
  renew_search_roles(recorder_);
  if (running_) hosts_->refresh_all();
}

void Engine::begin_run(std::vector<ExecutorInfo> executors) {
  recorder_.record(kNoTrial, RunStarted{});
  hosts_ = std::make_unique<Hosts>(recorder_, std::move(executors));
  dispatch_ = std::make_unique<Dispatcher>(recorder_, *hosts_, attempts_,
                                           [this](const Trial& trial, const Exit& exit) { note_end(trial, exit); });
  running_ = true;
  run_began_ = recorder_.now();
  for (const Trial& trial : experiment().runs()) {
    if (shows_success(trial, experiment().spec())) record_of(trial).has_success = true;
    note_ambiguity(trial);
  }
}

void Engine::request_race(const RaceRequest& request) {
  Races(recorder_).open_on_request(request);
  recorder_.hold_back_search();
}

void Engine::brief_advisors(std::span<const Progress> learning_curves) {
  const Configuration& configuration = experiment().configuration();
  scheduler_ = scheduler_traits(configuration);
  proposals_ = std::make_unique<Proposals>(recorder_, scheduler_.population);
  reset_ledger();

  recorder_.brief_advisors(learning_curves);
  scheduler_client_.start_over(scheduler_.present);
}

void Engine::end_run(RunState state, const std::string& reason) {
  if (ending_ || !running_) return;
  ending_ = RunEnded{state, reason};
  for (const TrialId id : recorder_.running()) {
    const Trial& trial = experiment().run(id);
    if (!trial.attempts.back().halt)
      recorder_.halt(trial, {.then = TrialState::kQueued, .reason = "interrupted: " + reason});
  }
}

const HostFacts* Engine::sole_host() const {
  const Host* host = hosts_ && !leaves_this_machine(experiment().spec()) ? hosts_->find(kThisMachine) : nullptr;
  return host != nullptr && host->facts ? &*host->facts : nullptr;
}

std::optional<std::string> Engine::objection_to(const Spec& changed) const {
  return running_ && !asks_for_the_same(experiment().spec(), changed) ? hosts_->objection_to(changed) : std::nullopt;
}

void Engine::note_end(const Trial& trial, const Exit& exit) {
  Record& record = record_of(trial);
  record.has_success = record.has_success || shows_success(trial, experiment().spec());
  note_ambiguity(trial);
  if (trial.has_failed() && !has_result(trial, experiment().spec())) {
    ++record.failures;
    record.last_failure = trial.id;
  }
  // Trials that started in an earlier run say nothing about the disk as it is now.
  const Attempt& attempt = trial.attempts.back();
  if (exit.cause == Exit::Cause::kDiskFull && attempt.started >= run_began_ && !attempt.placement.needs_transfer) {
    end_run(RunState::kFailed, exit.detail + ". Free some space, then run the same command again");
  }
  if (const auto why = reason_to_end_run(trial, run_began_)) end_run(RunState::kFailed, *why);
  // Where there are other hosts, a host in trouble is set aside instead.
  if (!leaves_this_machine(experiment().spec())) {
    const bool is_troubled = exit.cause == Exit::Cause::kHostTrouble;
    is_troubled ? throttle_.note_trouble(exit.detail, std::ssize(recorder_.running()), recorder_.now())
                : throttle_.note_start();
    if (const auto why = throttle_.reason_to_give_up()) end_run(RunState::kFailed, *why);
  }
}

void Engine::note_ambiguity(const Trial& trial) {
  const Objective* objective = ambiguous_objective(trial, experiment().spec());
  // A trial that timed out might have come to a closing result.
  if (objective == nullptr || trial.state != TrialState::kSucceeded || !ambiguity_.empty()) return;
  ambiguity_ = fmt::format(
      "the steps of trial {} start over, as with folds or phases, and no closing result says what its '{}' comes to. "
      "Set objective.passes to `mean` for the mean of the passes, or to `last` for the last one; the run then goes on, "
      "and no trial runs again",
      trial.id, objective->metric);
}

void Engine::receive(Advice advice) {
  if (auto* suggestion = std::get_if<Suggestion>(&advice)) {
    if (!ending_ && ambiguity_.empty()) proposals_->take(std::move(*suggestion));
  } else {
    const auto& decisions = std::get<Decisions>(advice);
    if (decisions.is_broken) proposals_->fail("the scheduler failed: " + decisions.failure);
    scheduler_client_.take(decisions);
  }
}

Output Engine::settle() {
  for (bool again = true; again;) {
    if (running_) advance();
    const std::set<TrialId> changed = ledger_ ? release_checkpoints() : std::set<TrialId>();
    again = running_ && dispatch_->tend(changed);
  }
  return recorder_.take_output();
}

std::optional<Millis> Engine::next_deadline() const {
  if (!running_) return std::nullopt;
  const RunStatus& status = experiment().status();
  const Limits& limits = experiment().spec().limits;
  const Millis until_limit =
      is_bound_by_time() && !ending_ ? limits.time.value_or(0) - status.elapsed : kHeartbeatInterval;
  const Millis own = status.updated + std::min(kHeartbeatInterval, until_limit);
  return std::min(own, hosts_->next_deadline().value_or(own));
}

bool Engine::is_bound_by_time() const {
  const Limits& limits = experiment().spec().limits;
  return limits.time && !limits.drain && !recorder_.holds_back_search();
}

void Engine::advance() {
  if (experiment().spec().learns_space && space_learner_.tend()) proposals_->note_new_space();
  const Limits& limits = experiment().spec().limits;
  if (limits.time && is_bound_by_time() && recorder_.elapsed() >= *limits.time) {
    end_run(RunState::kFinished, fmt::format("limits.time ({}) is reached", format_duration(*limits.time)));
  }
  if (experiment().project_files().is_mixed) end_run(RunState::kFailed, mixed_files_error(experiment()));
  recorder_.note_time_passing();
  dispatch_->handle_timeouts();
  if (const Host* local = hosts_->find(kThisMachine); local != nullptr && !local->connected) return;
  if (!ending_ && !ambiguity_.empty()) {
    recorder_.running().empty() ? end_run(RunState::kFailed, ambiguity_)
                                : set_waiting("no further trial starts, since objective.passes has to be set", "");
  } else if (!ending_) {
    const auto review = [this] {
      scheduler_client_.review_paused({.more_trials = !proposals_->end_reason(), .slots = hosts_->slots()});
    };
    proposals_->tend();
    review();
    fill_slots();
    review();
    // Filling slots and reviewing can end runs, and so let a trial or a race go on.
    while (proposals_->tend()) fill_slots();
    end_if_done();
  }
  if (!ending_) return;
  // Trials that are out of reach hold up no interruption. The next run ends them.
  const std::int64_t left_behind = ending_->state == RunState::kInterrupted ? hosts_->unreachable_trials() : 0;
  if (std::ssize(recorder_.running()) == left_behind) {
    if (left_behind > 0) {
      ending_->reason += fmt::format("; {} out of reach may still be running", count_of(left_behind, "trial"));
    }
    if (limits.time_out && limits.time && recorder_.elapsed() >= *limits.time)
      time_out_waiting_runs(recorder_, ending_->reason);
    recorder_.record(kNoTrial, *ending_);
    running_ = false;
    reset_ledger();
  }
}

Engine::Record& Engine::record_of(const Trial& run) {
  return records_[run.role && run.role->round == 0 ? run_number(run.id) : 0];
}

const Engine::Record* Engine::hopeless_record() const {
  for (const auto& [position, record] : records_) {
    if (!record.has_success && record.failures >= experiment().spec().limits.failures) return &record;
  }
  return nullptr;
}

PlacementResult Engine::find_slot(const Trial* next) {
  if (const Record* hopeless = hopeless_record()) {
    if (recorder_.running().empty()) return {};
    return {.obstacle = fmt::format(
                "waiting for a running trial to succeed, since {} have failed and none has (limits.failures)",
                hopeless->failures)};
  }
  if (has_restarting_trials(recorder_)) return {.obstacle = "waiting for the trials that start over to end"};
  if (auto why = throttle_.obstacle(std::ssize(recorder_.running()), recorder_.now()))
    return {.obstacle = std::move(*why), .kind = WaitKind::kSlots};
  const auto& concurrency = experiment().spec().limits.concurrency;
  if (concurrency && std::ssize(recorder_.running()) >= *concurrency) {
    return {.obstacle = fmt::format("waiting for a running trial to end: limits.concurrency is {}", *concurrency),
            .kind = WaitKind::kSlots};
  }
  const Spec& spec = experiment().spec();
  if (next == nullptr) return hosts_->find_place({experiment().next_id(), 0}, spec.workers.fewest(spec.space), {});
  const Checkpoint* restored = restore_point(experiment(), *next).checkpoint;
  return hosts_->find_place({next->id, std::ssize(next->attempts)}, spec.workers.of(next->params),
                            restored != nullptr ? std::span(restored->hosts) : std::span<const HostId>());
}

bool Engine::fail_if_it_cannot_start(const Trial& trial) {
  const Spec& spec = experiment().spec();
  std::optional<std::string> why;
  if (trial.origin && !trial.origin->checkpoint.empty() && restore_point(experiment(), trial).checkpoint == nullptr) {
    why = fmt::format("the checkpoint of trial {} that it was to start from was lost with its host",
                      trial.origin->parent);
  } else if (!is_resized_) {
    why = hosts_->why_gang_never_fits(spec.workers.of(trial.params), true);
    // Where no trial can start, the fault is not this trial's.
    if (why && hosts_->why_no_trial_can_run()) why.reset();
  }
  if (why) recorder_.change_state(trial, TrialState::kFailed, *why);
  return why.has_value();
}

bool Engine::end_if_hopeless() {
  const auto why = recorder_.running().empty() && !is_resized_ ? hosts_->why_no_trial_can_run() : std::nullopt;
  if (why) end_run(RunState::kFailed, *why);
  return why.has_value();
}

// Only a gang that cannot be placed at all is overtaken, so the other gangs do not starve.
Engine::QueueHead Engine::find_queue_head() {
  const Spec& spec = experiment().spec();
  QueueHead head;
  std::int64_t smallest_kept_out = INT64_MAX;
  for (const Trial* following = recorder_.next_in_queue(); following != nullptr;) {
    const Trial& trial = *std::exchange(following, recorder_.next_in_queue(*following));
    if (recorder_.cancel_if_ruled_out(trial) || fail_if_it_cannot_start(trial)) continue;
    const std::int64_t size = spec.workers.of(trial.params);
    const auto why = size < smallest_kept_out ? hosts_->why_gang_must_wait(size) : std::optional<std::string>("");
    if (!why) {
      head.next = &trial;
      break;
    }
    smallest_kept_out = std::min(smallest_kept_out, size);
    if (head.skipped++ == 0) {
      head.note =
          fmt::format("trial {} waits for room for {} workers{}: {}", id_in_words(trial.id), size,
                      spec.workers.fewest(spec.space) < size ? ", and smaller trials pass it meanwhile" : "", *why);
    }
  }
  return head;
}

// A trial is suggested only once it can start, so that the searcher knows as much as possible. The exception is
// a wait that is not the sweep's own doing: then one trial is queued, to show the reason.
void Engine::fill_slots() {
  // A searcher that suggests nothing but gangs which have to wait must not do so without end.
  constexpr std::int64_t kMostSkipped = 100;
  while (true) {
    const auto [next, skipped, note] = find_queue_head();
    if (skipped > 0 && end_if_hopeless()) return;
    if (next == nullptr && (proposals_->is_asking() || scheduler_client_.is_reviewing())) return;
    if (next == nullptr && !proposals_->has_spare_run() &&
        (proposals_->end_reason() || !proposals_->obstacle().empty() || skipped >= kMostSkipped))
      return set_waiting(note, proposals_->obstacle());
    PlacementResult fit = find_slot(next);
    if (fit.is_external && end_if_hopeless()) return;
    const bool fits = !fit.by_rank.empty();
    if (next != nullptr && fits) {
      dispatch_->start(*next, std::move(fit.by_rank));
    } else if (next == nullptr && (fits || (fit.is_external && recorder_.running().empty() && skipped == 0))) {
      if (!proposals_->propose()) return;
    } else {
      const bool has_room = std::ssize(recorder_.running()) < experiment().spec().limits.concurrency.value_or(0);
      const bool is_news =
          next != nullptr || hopeless_record() != nullptr || (skipped == 0 && (fit.is_external || has_room));
      return is_news ? set_waiting(fit.obstacle, note, fit.kind) : set_waiting("", note);
    }
  }
}

void Engine::set_waiting(const std::string& reason, const std::string& further, WaitKind kind) {
  const std::string both = reason + (reason.empty() || further.empty() ? "" : "; ") + further;
  if (both != experiment().status().waiting) recorder_.record(kNoTrial, Waiting{both, kind});
}

void Engine::end_if_done() {
  if (!recorder_.running().empty()) return;
  const auto end_reason = proposals_->end_reason();
  const bool work_remains = recorder_.next_in_queue() != nullptr || !recorder_.paused().empty() || !end_reason;
  if (const Record* hopeless = hopeless_record(); hopeless != nullptr && work_remains) {
    end_run(RunState::kFailed,
            fmt::format("gave up after {} with no success (limits.failures); trial {} failed last: {}",
                        count_of(hopeless->failures, "failure"), id_in_words(hopeless->last_failure),
                        experiment().run(hopeless->last_failure).reason));
  } else if (!work_remains) {
    end_run(proposals_->has_failed() ? RunState::kFailed : RunState::kFinished, *end_reason);
  }
}

void Engine::reset_ledger() {
  ledger_ = std::make_unique<CheckpointLedger>(experiment(), scheduler_.clones);
  checkpoints_due_.clear();
  for (const Trial& trial : experiment().runs()) {
    if (!trial.checkpoints.empty() || trial.has_files) checkpoints_due_[trial.id] = 0;
  }
}

std::set<TrialId> Engine::release_checkpoints() {
  std::set<TrialId> changed = recorder_.take_changed();
  for (const TrialId id : changed) {
    for (const TrialId affected : ledger_->note_change(experiment().run(id))) {
      checkpoints_due_[affected] = running_ ? scheduler_client_.asked() : 0;
    }
  }
  std::erase_if(checkpoints_due_, [this](const auto& due) {
    if (due.second > scheduler_client_.answered()) return false;
    const Trial& trial = experiment().run(due.first);
    std::vector<CheckpointId> unheld;
    for (const Checkpoint* checkpoint : ledger_->unheld(trial)) {
      if (!dispatch_ || !dispatch_->is_collecting(trial.id, checkpoint->id)) unheld.push_back(checkpoint->id);
    }
    for (const CheckpointId& id : unheld) recorder_.release(trial, *trial.find_checkpoint(id));
    if (trial.has_files && !ledger_->is_among_kept_trials(trial)) recorder_.release_files(trial);
    return true;
  });
  return changed;
}

}  // namespace trimtab
