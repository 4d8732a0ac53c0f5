#include "core/experiment.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/offer.h"
#include "core/runs.h"

namespace trimtab {
namespace {

constexpr std::size_t kRemarksShown = 10;

// A trial that the scheduler stopped ends with the value that was judged, whatever it has reported since.
void stop_as_judged(Trial& trial, const Spec& spec) {
  const std::int64_t step = trial.judged->step;
  const bool ran_on = trial.result.step_of(spec.objectives.front().metric) > step;
  trial.result.revert_to(*trial.judged);
  trial.attempts.back().final_step = {step};
  for (Checkpoint& checkpoint : trial.checkpoints) {
    if (ran_on && checkpoint.step > step) checkpoint.surplus = true;
  }
}

}  // namespace

bool counts(const Reported& report, const Trial& trial, const Spec& spec) {
  if (report.surplus || trial.is_superseded(report.attempt, report.step)) return false;
  const bool is_past = trial.is_past_final_step(report.attempt, report.step);
  const bool was_stopped =
      trial.state == TrialState::kStopped && !trial.attempts.empty() && trial.attempts.back().final_step;
  const bool is_late = report.final ? was_stopped : is_past || (was_stopped && report.off_curve);
  return !is_late || !metric_number(report.metrics[spec.objectives.front().metric]);
}

Experiment::Experiment(std::shared_ptr<const Configuration> configuration, RunStatus status, std::deque<Trial> trials,
                       ProjectFiles files)
    : configuration_(std::move(configuration)),
      status_(std::move(status)),
      project_files_(std::move(files)),
      trials_(std::move(trials)) {
  for (Trial& trial : trials_) {
    pool_runs(trial, spec());
    tally(trial);
  }
}

const Trial& Experiment::trial(TrialId id) const {
  if (id >= 0 && id < next_id()) return trials_[static_cast<std::size_t>(id)];
  throw InputError(trials_.empty() ? fmt::format("there is no trial {}: the experiment has none yet", id)
                                   : fmt::format("there is no trial {}: the ids go from 0 to {}", id, next_id() - 1));
}

std::int64_t Experiment::budget_used() const {
  return count(TrialSource::kSearch) + count(TrialSource::kStartWith) + count(TrialSource::kManual) +
         count(TrialSource::kDefaults);
}

RunList Experiment::runs() const {
  RunList all;
  all.reserve(trials_.size() + static_cast<std::size_t>(further_runs_));
  for (const Trial& trial : trials_) {
    if (trial.runs.empty()) all.emplace_back(trial);
    all.insert(all.end(), trial.runs.begin(), trial.runs.end());
  }
  return all;
}

const Trial& Experiment::run(TrialId id) const {
  const Trial& owner = trial(trial_of(id));
  if (const Trial* found = find_run(owner, id)) return *found;
  throw InputError(
      fmt::format("trial {} has {}, numbered from 0", owner.id, count_of(std::ssize(runs_of(owner)), "run")));
}

bool Experiment::has_run(TrialId id) const {
  return id >= 0 && trial_of(id) < next_id() && find_run(trial(trial_of(id)), id) != nullptr;
}

void Experiment::pool(Trial& trial) {
  --by_state_.at(static_cast<std::size_t>(trial.state));
  pool_runs(trial, spec());
  ++by_state_.at(static_cast<std::size_t>(trial.state));
}

void Experiment::tally(const Trial& trial) {
  ++by_state_.at(static_cast<std::size_t>(trial.state));
  ++by_source_.at(static_cast<std::size_t>(trial.source));
  if (trial.runs.empty()) ++runs_by_state_.at(static_cast<std::size_t>(trial.state));
  for (const Trial& run : trial.runs) ++runs_by_state_.at(static_cast<std::size_t>(run.state));
  further_runs_ += std::max<std::int64_t>(0, std::ssize(trial.runs) - 1);
}

// Applies one event to an experiment. Each kind of event has an overload.
struct Experiment::Applier {
  Experiment& experiment;
  const Event& event;

  Trial& owner() {
    require(event.trial >= 0 && trial_of(event.trial) < experiment.next_id(), "an event's trial exists");
    return experiment.trials_[static_cast<std::size_t>(trial_of(event.trial))];
  }

  // The run that the event concerns.
  Trial& subject() {
    Trial& trial = owner();
    if (trial.runs.empty() && event.trial == trial.id) return trial;
    const auto run = std::ranges::find(trial.runs, event.trial, &Trial::id);
    require(run != trial.runs.end(), "an event's run exists");
    return *run;
  }

  Attempt& open_attempt() {
    Trial& trial = subject();
    require(trial.open_attempt() != nullptr, "an attempt is open");
    return trial.attempts.back();
  }

  void enter(Trial& trial, TrialState state) {
    const auto move = [&](auto& counts) {
      --counts.at(static_cast<std::size_t>(trial.state));
      ++counts.at(static_cast<std::size_t>(state));
    };
    move(experiment.runs_by_state_);
    if (!trial.role) move(experiment.by_state_);
    trial.state = state;
    trial.since = event.time;
  }

  void operator()(const Configured& configured) {
    experiment.former_configuration_ = std::exchange(experiment.configuration_, configured.configuration);
    for (Trial& trial : experiment.trials_) experiment.pool(trial);
  }

  void operator()(const RunStarted& /*started*/) {
    experiment.status_ = {.state = RunState::kRunning,
                          .searcher = experiment.status_.searcher,
                          .elapsed = experiment.status_.elapsed,
                          .updated = event.time,
                          .race = experiment.status_.race};
  }

  void operator()(const RunEnded& ended) {
    (*this)(Heartbeat{});
    experiment.status_.state = ended.state;
    experiment.status_.reason = ended.reason;
    experiment.status_.waiting.clear();
  }

  void operator()(const Heartbeat& /*heartbeat*/) {
    if (experiment.status_.state == RunState::kRunning)
      experiment.status_.elapsed += std::max<Millis>(0, event.time - experiment.status_.updated);
    experiment.status_.updated = event.time;
  }

  void operator()(const Waiting& waiting) { experiment.status_.waiting = waiting.reason; }

  void operator()(const SearcherDescribed& described) { experiment.status_.searcher = described.description; }

  void operator()(const TrialCreated& created) {
    require(event.trial == experiment.next_id(), "trials are numbered without gaps");
    experiment.tally(experiment.trials_.emplace_back(Trial{.id = event.trial,
                                                           .source = created.source,
                                                           .params = created.params,
                                                           .origin = created.origin,
                                                           .imported = created.imported,
                                                           .comparable = created.comparable,
                                                           .offer = created.offer,
                                                           .reason = created.reason,
                                                           .created = event.time,
                                                           .since = event.time}));
  }

  void operator()(const StateChanged& changed) {
    Trial& trial = subject();
    require(trial.open_attempt() == nullptr, "a trial changes state only between attempts");
    enter(trial, changed.state);
    trial.reason = changed.reason;
    trial.retries_used = changed.retries_used;
    trial.predicted_loss = changed.predicted_loss;
    if (trial.judged && trial.state == TrialState::kStopped) stop_as_judged(trial, experiment.spec());
    if (trial.state != TrialState::kPaused) trial.judged.reset();
  }

  void operator()(const AttemptStarted& started) {
    Trial& trial = subject();
    require(trial.state == TrialState::kQueued, "only a queued trial starts");
    trial.result = {};
    if (!trial.offer.is_null()) trial.offer = renewed_offer(trial);
    // A checkpoint carries on what the earlier attempts have declared.
    if (!trial.offer.is_null() && started.restore.empty()) {
      trial.params = Value::map();
      trial.ranges = trial.attributes = Value();
    }
    if (!started.restore.empty()) {
      const Checkpoint* checkpoint = trial.find_checkpoint(started.restore);
      if (checkpoint == nullptr && trial.origin) {
        checkpoint = experiment.trial(trial.origin->parent).find_checkpoint(started.restore);
      }
      require(checkpoint != nullptr, "a checkpoint is held until it is restored");
      trial.result = checkpoint->result;
      trial.result.resume();
    }
    Attempt& attempt = trial.attempts.emplace_back();
    attempt.placement = started.placement;
    for (const Placement& placement : started.peers) attempt.peers.push_back({placement});
    attempt.is_gang = started.is_gang;
    attempt.restore = started.restore;
    attempt.from_step = started.from_step;
    attempt.started = event.time;
    enter(trial, TrialState::kRunning);
  }

  void operator()(const AttemptSpawned& spawned) {
    Attempt& attempt = open_attempt();
    Worker& worker = spawned.rank == 0 ? attempt : attempt.peers.at(static_cast<std::size_t>(spawned.rank - 1));
    worker.pid = spawned.pid;
    worker.node = spawned.node;
    if (spawned.rank > 0) return;
    subject().files_released = false;
    attempt.meeting_point = spawned.meeting_point;
    ++attempt.next_record;
  }

  void operator()(const Reported& reported) {
    Trial& trial = subject();
    if (trial.open_attempt() != nullptr) ++trial.attempts.back().next_record;
    const bool is_counted = counts(reported, trial, experiment.spec());
    if (is_counted) {
      trial.result.note_best_step(reported.mark(), reported.metrics, experiment.spec().objectives.front(),
                                  experiment.spec().constraints);
      trial.result.add(reported.mark(), reported.metrics);
    }
    if (reported.surplus) trial.result.add_new(reported.metrics);
    if (reported.decisive) trial.result.decision_step = reported.step;
    if (!reported.checkpoint.empty()) {
      const bool surplus = !is_counted || trial.is_past_final_step(reported.attempt, reported.step);
      trial.checkpoints.push_back({reported.checkpoint, reported.step, reported.checkpoint_bytes, surplus});
      if (const Attempt* attempt = trial.open_attempt(); attempt != nullptr && attempt->placement.needs_transfer) {
        trial.checkpoints.back().hosts = {attempt->placement.host};
        trial.checkpoints.back().uncollected = true;
      }
    }
    // A step's metrics may come in several reports, before or after its checkpoint. A result may be that of any step,
    // so it does not replace what the checkpoint scored.
    if (trial.checkpoints.empty() || trial.checkpoints.back().step != reported.step) return;
    Checkpoint& latest = trial.checkpoints.back();
    if (!trial.result.final || !latest.value(experiment.spec().objectives.front().metric)) latest.result = trial.result;
  }

  void operator()(const StepJudged& judged) { subject().result.decision_step = judged.step; }

  void operator()(const Remarked& remarked) {
    if (remarked.from_agent) ++open_attempt().next_record;
    std::vector<std::string>& remarks = subject().remarks;
    if (remarks.size() == kRemarksShown) remarks.erase(remarks.begin());
    remarks.push_back(remarked.text);
  }

  void operator()(const FinalStep& final_step) {
    Trial& trial = subject();
    require(!trial.attempts.empty(), "a final step is that of an attempt");
    trial.attempts.back().final_step = final_step;
  }

  void operator()(const Halt& halt) {
    open_attempt().halt = halt;
    subject().judged = halt.judged;
  }

  void operator()(const AttemptEnd& end) {
    Attempt& attempt = open_attempt();
    attempt.end = end;
    subject().has_files = subject().has_files || end.left_files;
    attempt.ended = std::max(event.time, attempt.started);
    attempt.halt.reset();
    attempt.delay.clear();
    ++attempt.next_record;
  }

  void operator()(const CheckpointReleased& released) {
    std::erase_if(subject().checkpoints,
                  [&released](const Checkpoint& checkpoint) { return checkpoint.id == released.checkpoint; });
  }

  void operator()(const HostTroubled& troubled) {
    std::erase_if(experiment.status_.troubles,
                  [&troubled](const HostTroubled& known) { return known.host == troubled.host; });
    if (!troubled.trouble.empty()) experiment.status_.troubles.push_back(troubled);
  }

  void operator()(const AttemptDelayed& delayed) { open_attempt().delay = delayed.reason; }

  void operator()(const CheckpointCopied& copied) {
    std::vector<Checkpoint>& checkpoints = subject().checkpoints;
    const auto checkpoint = std::ranges::find(checkpoints, copied.checkpoint, &Checkpoint::id);
    require(checkpoint != checkpoints.end(), "a checkpoint is held while it is copied");
    if (copied.to.empty()) {
      checkpoint->uncollected = false;
    } else {
      checkpoint->hosts.push_back(copied.to);
    }
  }

  void operator()(const ProjectFiles& checked) { experiment.project_files_ = checked; }

  void operator()(const FilesUsed& used) {
    if (used.from_agent) ++open_attempt().next_record;
    experiment.project_files_.add(used.use);
  }

  void operator()(const FilesReleased& /*released*/) {
    subject().has_files = false;
    subject().files_released = true;
  }

  void operator()(const RunRole& role) {
    Trial& trial = owner();
    const std::int64_t count = std::max<std::int64_t>(1, std::ssize(trial.runs));
    require(run_number(event.trial) <= count, "runs are numbered without gaps");
    if (trial.runs.empty()) {
      trial.role = std::make_shared<const RunRole>();
      trial = with_first_run(std::move(trial));
    }
    if (run_number(event.trial) == count) {
      trial.runs.push_back({.id = event.trial,
                            .source = trial.source,
                            .params = trial.params,
                            .offer = renewed_offer(trial.runs.front()),
                            .reason = role.purpose == RunPurpose::kSearch ? "repeats the trial"
                                      : role.purpose == RunPurpose::kRace
                                          ? "races the trial against the other finalists"
                                          : "measures the trial without choosing it",
                            .created = event.time,
                            .since = event.time});
      ++experiment.runs_by_state_.at(static_cast<std::size_t>(TrialState::kQueued));
      ++experiment.further_runs_;
    }
    subject().role = std::make_shared<const RunRole>(role);
  }

  void operator()(const Standing& standing) {
    require(!owner().runs.empty(), "only a repeated trial has a standing");
    owner().runs.front().standing = std::make_shared<const Standing>(standing);
  }

  void operator()(const Race& race) { experiment.status_.race = race; }

  void operator()(const Declaration& declared) {
    Attempt& attempt = open_attempt();
    ++attempt.next_record;
    if (!declared.pruned.empty()) attempt.pruned = declared.pruned;
    Trial& trial = subject();
    for (const auto& [name, value] : declared.params.members()) trial.params.set(name, value);
    for (const auto& [name, range] : declared.ranges.members()) trial.ranges.set(name, range);
    for (const auto& [name, value] : declared.attributes.members()) trial.attributes.set(name, value);
  }
};

void Experiment::apply(const Event& event) {
  Applier applier{*this, event};
  std::visit(applier, event.body);
  if (event.trial == kNoTrial || applier.owner().runs.empty()) return;
  // A live run's reports are no part of the pooled result.
  if (!std::holds_alternative<Reported>(event.body) || !applier.subject().is_live()) pool(applier.owner());
}

}  // namespace trimtab
