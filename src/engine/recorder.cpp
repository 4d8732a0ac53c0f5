#include "engine/recorder.h"

#include <utility>

#include "core/offer.h"
#include "core/ranking.h"
#include "engine/learnt_space.h"
#include "engine/repeats.h"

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

}  // namespace

Recorder::Recorder(Experiment experiment) : experiment_(std::move(experiment)) {
  for (const Trial& trial : experiment_.runs()) index(trial, true);
}

// Without the arrivals, the order of a trial's runs would depend on whether the clock ticked between them.
Recorder::QueuePosition Recorder::queue_position_of(const Trial& trial) const {
  const auto arrival = arrivals_.find(trial.id);
  return {trial.source != TrialSource::kManual, trial.since, arrival == arrivals_.end() ? 0 : arrival->second,
          trial.id};
}

void Recorder::index(const Trial& trial, bool present) {
  const bool is_held_back = only_races_ && !(trial.role && trial.role->round > 0);
  if (trial.state == TrialState::kQueued && !is_held_back) set_membership(queue_, queue_position_of(trial), present);
  if (trial.state == TrialState::kRunning) set_membership(running_, trial.id, present);
  if (trial.state == TrialState::kPaused && !is_held_back) set_membership(paused_, trial.id, present);
}

void Recorder::hold_back_search() {
  const RunList runs = experiment_.runs();
  for (const Trial& run : runs) index(run, false);
  only_races_ = true;
  for (const Trial& run : runs) index(run, true);
}

void Recorder::note_time_passing() {
  const Millis since_heartbeat = now_ - experiment_.status().updated;
  if (since_heartbeat >= kHeartbeatInterval || since_heartbeat < 0) record(kNoTrial, Heartbeat{});
}

bool Recorder::reported_since_verdict(TrialId id) const {
  const Trial& trial = experiment_.run(id);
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

void Recorder::tell_of(TrialId run) {
  const Trial& trial = experiment_.trial(trial_of(run));
  if (!trial.runs.empty() && run == trial.id) ask(observation_of(trial.runs.front(), spec()));
  ask(searched_observation(trial));
}

Observation Recorder::searched_observation(const Trial& trial) const {
  Observation observation = observation_of(trial, spec());
  if (!spec().learns_space) return observation;
  observation.params = searched_params(trial, experiment_.configuration());
  // Once the function has pruned a run, the rest of `repeat`'s list never gives the trial a value.
  const auto is_pruned = [](const Trial& run) { return !run.attempts.empty() && !run.attempts.back().pruned.empty(); };
  if (trial.state == TrialState::kStopped && observation.status == Observation::Status::kPending &&
      std::ranges::any_of(trial.runs, is_pruned))
    observation.status = Observation::Status::kFailed;
  return observation;
}

void Recorder::brief_advisors(std::span<const Progress> learning_curves) {
  output_.questions.clear();
  for (const Trial& trial : experiment_.trials()) tell_of(trial.id);
  for (const Progress& progress : learning_curves) ask(progress);
}

void Recorder::record_at(Millis time, TrialId trial, Event::Body body) {
  const bool created = std::holds_alternative<TrialCreated>(body) ||
                       (std::holds_alternative<RunRole>(body) && !experiment_.has_run(trial));
  const bool is_standing = std::holds_alternative<Standing>(body);
  const bool started = std::holds_alternative<AttemptStarted>(body);
  const bool moves = created || started || std::holds_alternative<StateChanged>(body);
  const auto* changed = std::get_if<StateChanged>(&body);
  const bool reverts = changed != nullptr && changed->state == TrialState::kStopped && reported_since_verdict(trial);
  const auto* declared = std::get_if<Declaration>(&body);
  if ((changed != nullptr || (declared != nullptr && !declared->params.is_null())) && spec().learns_space)
    declaring_.insert(trial);
  if (moves && !created) index(experiment_.run(trial), false);
  experiment_.apply(output_.events.emplace_back(Event{time, trial, std::move(body)}));
  if (trial != kNoTrial) changed_.insert(trial);
  if (moves) {
    arrivals_.erase(trial);
    if (experiment_.run(trial).state == TrialState::kQueued) arrivals_[trial] = ++last_arrival_;
    index(experiment_.run(trial), true);
  }
  if (reverts) tell_progress(experiment_.run(trial));
  if (moves && !started) {
    ++revision_;
    moved_.insert(trial_of(trial));
    if (!created || run_number(trial) == 0) tell_of(trial);
  }
  if (!is_standing) return;
  moved_.insert(trial);
  ask(searched_observation(experiment_.trial(trial)));
}

const Trial& Recorder::create(TrialCreated created) {
  const TrialId id = experiment_.next_id();
  const bool is_repeated = spec().repeat.is_set() && created.source != TrialSource::kImported && !created.imported;
  if (spec().learns_space && created.source != TrialSource::kImported && !created.imported) {
    const bool is_proposed = created.source == TrialSource::kSearch || created.source == TrialSource::kClone;
    created.offer = is_proposed ? offer_of_proposal(created.params, spec().space) : offer_of_given(created.params);
  }
  record(id, std::move(created));
  if (is_repeated) record(id, search_role(id, spec().repeat));
  return experiment_.trials().back();
}

void Recorder::change_state(const Trial& trial, TrialState state, std::string reason,
                            std::optional<double> predicted_loss) {
  record(trial.id, StateChanged{state, std::move(reason), trial.retries_used, predicted_loss});
}

bool Recorder::cancel_if_ruled_out(const Trial& trial) {
  std::string broken = spec().space.broken_rule(trial.params);
  if (broken.empty()) return false;
  change_state(trial, TrialState::kCanceled, std::move(broken));
  return true;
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
  return queue_.empty() ? nullptr : &experiment_.run(std::get<3>(*queue_.begin()));
}

const Trial* Recorder::next_in_queue(const Trial& after) const {
  const auto next = queue_.upper_bound(queue_position_of(after));
  return next == queue_.end() ? nullptr : &experiment_.run(std::get<3>(*next));
}

}  // namespace trimtab
