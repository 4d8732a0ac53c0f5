#include "engine/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/ranking.h"

namespace trimtab {
namespace {

constexpr Millis kHeartbeatInterval = 10'000;

bool shows_success(const Trial& trial) {
  return !trial.attempts.empty() && (trial.is_concluded() || trial.state == TrialState::kPaused);
}

}  // namespace

Engine::Engine(Experiment experiment)
    : recorder_(std::move(experiment)), verdicts_(recorder_), attempts_(recorder_, verdicts_, scheduler_) {}

void Engine::configure(Configured configured) { recorder_.record(kNoTrial, std::move(configured)); }

void Engine::begin_run() {
  recorder_.record(kNoTrial, RunStarted{});
  running_ = true;
  run_began_ = recorder_.now();
  has_success_ = std::ranges::any_of(experiment().trials(), shows_success);
}

void Engine::brief_advisors(std::span<const Progress> learning_curves) {
  const Configuration& configuration = experiment().configuration();
  scheduler_ = scheduler_traits(configuration);
  proposals_ = std::make_unique<Proposals>(recorder_, scheduler_.population);
  reset_ledger();

  recorder_.forget_questions();
  for (const Trial& trial : experiment().trials()) recorder_.ask(observation_of(trial, configuration.spec));
  for (const Progress& progress : learning_curves) recorder_.ask(progress);
  verdicts_.start_over(scheduler_.present);
}

void Engine::end_run(RunState state, const std::string& reason) {
  if (ending_ || !running_) return;
  ending_ = RunEnded{state, reason};
  for (const TrialId id : recorder_.running()) {
    const Trial& trial = experiment().trial(id);
    if (!trial.attempts.back().halt)
      recorder_.halt(trial, {.then = TrialState::kQueued, .reason = "interrupted: " + reason});
  }
}

void Engine::agent_connected(const Welcome& welcome) {
  host_ = welcome.host;
  attempts_.reconcile(welcome);
}

void Engine::receive(AttemptRecord record) {
  const TrialId id = record.key.trial;
  const std::optional<Exit> exit = attempts_.receive(std::move(record));
  if (!exit) return;
  const Trial& trial = experiment().trial(id);
  has_success_ = has_success_ || shows_success(trial);
  if (trial.has_failed()) {
    ++failures_;
    last_failure_ = id;
  }
  // Trials that started in an earlier run tell of the disk as it was then.
  if (exit->cause == Exit::Cause::kDiskFull && trial.attempts.back().started >= run_began_) {
    end_run(RunState::kFailed, exit->detail + ". Free some space, then run the same command again");
  }
}

void Engine::receive(Advice advice) {
  if (auto* suggestion = std::get_if<Suggestion>(&advice)) {
    if (!ending_) proposals_->take(std::move(*suggestion));
  } else {
    verdicts_.take(std::get<Decisions>(advice));
  }
}

void Engine::drop_stray_checkpoints(std::span<const CheckpointId> on_disk) {
  for (const CheckpointId& id : on_disk) {
    const auto owner = parse_integer(id.substr(0, id.find('.')));
    if (!owner || *owner < 0 || *owner >= experiment().next_id()) continue;
    const Trial& trial = experiment().trial(*owner);
    const bool report_may_follow = trial.open_attempt() != nullptr && id.starts_with(trial.key().text() + ".");
    if (!report_may_follow && trial.find_checkpoint(id) == nullptr) recorder_.command(DropCheckpoint{id});
  }
}

Output Engine::settle() {
  if (running_) advance();
  if (ledger_) release_checkpoints();
  return recorder_.take_output();
}

std::optional<Millis> Engine::next_deadline() const {
  if (!running_) return std::nullopt;
  const RunStatus& status = experiment().status();
  const auto& limit = experiment().spec().limits.time;
  const Millis until_limit = limit && !ending_ ? *limit - status.elapsed : kHeartbeatInterval;
  return status.updated + std::min(kHeartbeatInterval, until_limit);
}

Millis Engine::elapsed() const {
  return experiment().status().elapsed + std::max<Millis>(0, recorder_.now() - experiment().status().updated);
}

void Engine::advance() {
  const Limits& limits = experiment().spec().limits;
  if (limits.time && elapsed() >= *limits.time) {
    end_run(RunState::kFinished, fmt::format("limits.time ({}) is reached", format_duration(*limits.time)));
  }
  const Millis since_heartbeat = recorder_.now() - experiment().status().updated;
  if (since_heartbeat >= kHeartbeatInterval || since_heartbeat < 0) recorder_.record(kNoTrial, Heartbeat{});
  if (!host_) return;
  if (!ending_) {
    const auto review = [this] {
      verdicts_.review_paused({.more_trials = !proposals_->end_reason(), .slots = slots()});
    };
    review();
    fill_slots();
    review();
    end_if_done();
  }
  if (ending_ && recorder_.running().empty()) {
    recorder_.record(kNoTrial, *ending_);
    running_ = false;
    reset_ledger();
  }
}

std::int64_t Engine::slots() const {
  const auto& concurrency = experiment().spec().limits.concurrency;
  const auto fitting = host_ ? capacity(*host_, experiment().spec().resources) : std::nullopt;
  return std::min(concurrency.value_or(fitting.value_or(1)), fitting.value_or(concurrency.value_or(1)));
}

bool Engine::is_giving_up() const { return !has_success_ && failures_ >= experiment().spec().limits.failures; }

Fit Engine::find_slot() const {
  const Spec& spec = experiment().spec();
  if (is_giving_up()) {
    return {
        .obstacle = fmt::format(
            "waiting for a running trial to succeed, since {} have failed and none has (limits.failures)", failures_)};
  }
  const auto concurrency = spec.limits.concurrency.value_or(1);
  const bool resources_decide = !spec.limits.concurrency && capacity(*host_, spec.resources);
  if (!resources_decide && std::ssize(recorder_.running()) >= concurrency) {
    return {.obstacle = fmt::format("waiting for a running trial to end: limits.concurrency is {}", concurrency)};
  }
  std::vector<const Placement*> occupied;
  for (const TrialId id : recorder_.running()) occupied.push_back(&experiment().trial(id).attempts.back().placement);
  return find_room(*host_, spec.resources, occupied);
}

// A trial is suggested only once it can start, so that the searcher knows as much as possible. The exception is
// a wait that is not the sweep's own doing: then one trial is queued, to show the reason.
void Engine::fill_slots() {
  while (true) {
    const Trial* next = recorder_.next_in_queue();
    if (next == nullptr && (proposals_->is_asking() || verdicts_.is_reviewing())) return;
    if (next == nullptr && proposals_->end_reason()) return set_waiting("");
    Fit fit = find_slot();
    if (next != nullptr && fit.placement) {
      attempts_.start(*next, std::move(*fit.placement));
    } else if (next == nullptr && (fit.placement || (fit.outsider && recorder_.running().empty()))) {
      if (!proposals_->propose()) return;
    } else {
      const bool is_news = next != nullptr || fit.outsider || is_giving_up() ||
                           std::ssize(recorder_.running()) < experiment().spec().limits.concurrency.value_or(0);
      return set_waiting(is_news ? fit.obstacle : "");
    }
  }
}

void Engine::set_waiting(const std::string& reason) {
  if (reason != experiment().status().waiting) recorder_.record(kNoTrial, Waiting{reason});
}

void Engine::end_if_done() {
  if (!recorder_.running().empty()) return;
  const auto end_reason = proposals_->end_reason();
  const bool work_remains = recorder_.next_in_queue() != nullptr || !recorder_.paused().empty() || !end_reason;
  if (is_giving_up() && work_remains) {
    end_run(RunState::kFailed,
            fmt::format("gave up after {} with no success (limits.failures); trial {} failed last: {}",
                        count_of(failures_, "failure"), last_failure_, experiment().trial(last_failure_).reason));
  } else if (!work_remains) {
    end_run(proposals_->has_failed() ? RunState::kFailed : RunState::kFinished, *end_reason);
  }
}

void Engine::reset_ledger() {
  ledger_ = std::make_unique<Ledger>(experiment(), scheduler_.clones);
  checkpoints_due_.clear();
  for (const Trial& trial : experiment().trials()) {
    if (!trial.checkpoints.empty()) checkpoints_due_[trial.id] = 0;
  }
}

void Engine::release_checkpoints() {
  for (const TrialId id : recorder_.take_changed()) {
    for (const TrialId affected : ledger_->note_change(experiment().trial(id))) {
      checkpoints_due_[affected] = scheduler_.clones && running_ ? verdicts_.asked() : 0;
    }
  }
  std::erase_if(checkpoints_due_, [this](const auto& due) {
    if (due.second > verdicts_.answered()) return false;
    const Trial& trial = experiment().trial(due.first);
    std::vector<CheckpointId> unheld;
    for (const Checkpoint& checkpoint : trial.checkpoints) {
      if (ledger_->holders(trial, checkpoint).empty()) unheld.push_back(checkpoint.id);
    }
    for (const CheckpointId& id : unheld) {
      recorder_.record(trial.id, CheckpointReleased{id});
      recorder_.command(DropCheckpoint{id});
    }
    return true;
  });
}

}  // namespace trimtab
