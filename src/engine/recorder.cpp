#include "engine/recorder.h"

#include <utility>

#include "core/ranking.h"

namespace trimtab {
namespace {

template <typename Key>
void set_membership(std::set<Key>& set, const Key& key, bool present) {
  if (present) {
    set.insert(key);
  } else {
    set.erase(key);
  }
}

std::tuple<bool, Millis, TrialId> queue_position_of(const Trial& trial) {
  return {trial.source != TrialSource::kManual, trial.since, trial.id};
}

}  // namespace

Recorder::Recorder(Experiment experiment) : experiment_(std::move(experiment)) {
  for (const Trial& trial : experiment_.trials()) index(trial, true);
}

void Recorder::index(const Trial& trial, bool present) {
  if (trial.state == TrialState::kQueued) set_membership(queue_, queue_position_of(trial), present);
  if (trial.state == TrialState::kRunning) set_membership(running_, trial.id, present);
  if (trial.state == TrialState::kPaused) set_membership(paused_, trial.id, present);
}

void Recorder::note_time_passing() {
  const Millis since_heartbeat = now_ - experiment_.status().updated;
  if (since_heartbeat >= kHeartbeatInterval || since_heartbeat < 0) record(kNoTrial, Heartbeat{});
}

bool Recorder::reported_since_verdict(TrialId id) const {
  const Trial& trial = experiment_.trial(id);
  const std::string& metric = spec().objectives.front().metric;
  return trial.judged && (trial.result.step_of(metric) != trial.judged->step ||
                          trial.result.metrics[metric] != trial.judged->metrics[metric]);
}

void Recorder::tell_progress(const Trial& trial) {
  const Objective& objective = spec().objectives.front();
  const auto value = metric_number(trial.result.metrics[objective.metric]);
  const auto step = trial.result.step_of(objective.metric);
  if (value && step) ask(trial.progress_at(*step, objective.loss_of(*value)));
}

void Recorder::brief_advisors(std::span<const Progress> learning_curves) {
  output_.questions.clear();
  for (const Trial& trial : experiment_.trials()) ask(observation_of(trial, spec()));
  for (const Progress& progress : learning_curves) ask(progress);
}

void Recorder::record_at(Millis time, TrialId trial, Event::Body body) {
  const bool created = std::holds_alternative<TrialCreated>(body);
  const bool started = std::holds_alternative<AttemptStarted>(body);
  const bool moves = created || started || std::holds_alternative<StateChanged>(body);
  const auto* changed = std::get_if<StateChanged>(&body);
  const bool reverts = changed != nullptr && changed->state == TrialState::kStopped && reported_since_verdict(trial);
  if (moves && !created) index(experiment_.trial(trial), false);
  experiment_.apply(output_.events.emplace_back(Event{time, trial, std::move(body)}));
  if (trial != kNoTrial) changed_.insert(trial);
  if (moves) index(experiment_.trial(trial), true);
  if (reverts) tell_progress(experiment_.trial(trial));
  if (moves && !started) {
    ++revision_;
    ask(observation_of(experiment_.trial(trial), spec()));
  }
}

const Trial& Recorder::create(TrialCreated created) {
  record(experiment_.next_id(), std::move(created));
  return experiment_.trials().back();
}

void Recorder::change_state(const Trial& trial, TrialState state, std::string reason,
                            std::optional<double> predicted_loss) {
  record(trial.id, StateChanged{state, std::move(reason), trial.retries_used, predicted_loss});
}

void Recorder::halt(const Trial& trial, Halt halt) {
  const Attempt& attempt = trial.attempts.back();
  if (attempt.halt && attempt.halt->step) halt.step = attempt.halt->step;
  record(trial.id, std::move(halt));
  for (std::int64_t rank = attempt.size() - 1; rank >= 0; --rank) repeat_halt(trial, rank);
}

void Recorder::repeat_halt(const Trial& trial, std::int64_t rank) {
  const Attempt& attempt = trial.attempts.back();
  if (!attempt.halt) return;
  StopAttempt stop{.key = trial.key().of_rank(rank), .step = attempt.halt->step.value_or(0)};
  if (!attempt.peers.empty())
    stop.when = attempt.halt->step ? StopAttempt::When::kAtStep : StopAttempt::When::kUndecided;
  command(trial, stop, rank);
}

void Recorder::release(const Trial& trial, const Checkpoint& checkpoint) {
  const CheckpointId id = checkpoint.id;
  order(kThisMachine, DropCheckpoint{id});
  for (const HostId& host : checkpoint.hosts) order(host, DropCheckpoint{id});
  record(trial.id, CheckpointReleased{id});
}

void Recorder::release_files(const Trial& trial) {
  order(kThisMachine, DropFiles{trial.id});
  record(trial.id, FilesReleased{});
}

void Recorder::discard_work_after(const Trial& trial, std::int64_t step) {
  for (const Checkpoint& checkpoint : std::vector(trial.checkpoints)) {
    if (checkpoint.step > step) release(trial, checkpoint);
  }
  release_files(trial);
}

const Trial* Recorder::next_in_queue() const {
  return queue_.empty() ? nullptr : &experiment_.trial(std::get<2>(*queue_.begin()));
}

const Trial* Recorder::next_in_queue(const Trial& after) const {
  const auto next = queue_.upper_bound(queue_position_of(after));
  return next == queue_.end() ? nullptr : &experiment_.trial(std::get<2>(*next));
}

}  // namespace trimtab
