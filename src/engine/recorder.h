#pragma once
#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/experiment.h"
#include "core/host_messages.h"
#include "engine/advice.h"

namespace trimtab {

inline constexpr Millis kHeartbeatInterval = 10'000;

// What the engine wants done. The events must be stored before any order is carried out; questions need not wait.
struct Output {
  std::vector<Event> events;
  std::vector<Order> orders;
  std::vector<Question> questions;
};

// The engine's one way to change anything. It applies each event to the experiment, queues it for the journal,
// tells the advisors, and keeps the indexes that the engine's parts share.
class Recorder {
 public:
  explicit Recorder(Experiment experiment);

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Spec& spec() const { return experiment_.spec(); }
  [[nodiscard]] Millis now() const { return now_; }
  void set_time(Millis now) { now_ = now; }
  // The experiment's running time up to now.
  [[nodiscard]] Millis elapsed() const {
    return experiment_.status().elapsed + std::max<Millis>(0, now_ - experiment_.status().updated);
  }
  // Records a heartbeat if one is due.
  void note_time_passing();
  // How many of a pipeline's steps, this one included, run on the same hosts at present. 1 outside a pipeline.
  [[nodiscard]] std::int64_t steps_at_once() const { return steps_at_once_; }
  void set_steps_at_once(std::int64_t count) { steps_at_once_ = count; }

  void record(TrialId trial, Event::Body body) { record_at(now_, trial, std::move(body)); }
  // Records an event with an earlier time, at which an agent saw it happen.
  void record_at(Millis time, TrialId trial, Event::Body body);
  const Trial& create(TrialCreated created);
  void change_state(const Trial& trial, TrialState state, std::string reason,
                    std::optional<double> predicted_loss = {});
  // Cancels a waiting trial that breaks a rule, which must be newer than the trial. Returns whether it did.
  bool cancel_if_ruled_out(const Trial& trial);
  // Asks the agents to end the trial's open attempt.
  void halt(const Trial& trial, Halt halt);
  // Sends the open attempt's halt, if it has one, to the agent of one worker.
  void repeat_halt(const Trial& trial, std::int64_t rank);

  // Has every copy of the checkpoint deleted.
  void release(const Trial& trial, const Checkpoint& checkpoint);
  // Has what the trial wrote in its working folder deleted.
  void release_files(const Trial& trial);
  // Releases the trial's files and its checkpoints from later steps, so that the next attempt builds on none of them.
  void discard_work_after(const Trial& trial, std::int64_t step);

  void order(const HostId& host, decltype(Order::what) what) { output_.orders.push_back({host, std::move(what)}); }
  // Sends the command to the agent of one worker of the trial's latest attempt.
  void command(const Trial& trial, AgentCommand command, std::int64_t rank = 0) {
    order(host_of(trial.attempts.back().worker(rank).placement), std::move(command));
  }
  void ask(Question question) { output_.questions.push_back(std::move(question)); }
  // Tells the advisors the latest value of the trial's first objective.
  void tell_progress(const Trial& trial);
  // Tells the advisors how the run and its trial stand.
  void tell_of(TrialId run);
  // Tells new advisors all that has happened, in place of what their predecessors were yet to hear.
  void brief_advisors(std::span<const Progress> learning_curves);
  std::vector<Question> take_questions() { return std::exchange(output_.questions, {}); }

  // From now on, only the runs of a race are taken from the queue.
  void hold_back_search();
  [[nodiscard]] bool holds_back_search() const { return only_races_; }
  // The first queued trial, or null. Hand-added trials go first, and the rest in the order in which they were queued.
  [[nodiscard]] const Trial* next_in_queue() const;
  // The queued trial behind `after`, or null.
  [[nodiscard]] const Trial* next_in_queue(const Trial& after) const;
  [[nodiscard]] const std::set<TrialId>& running() const { return running_; }
  [[nodiscard]] const std::set<TrialId>& paused() const { return paused_; }
  // A counter that rises whenever a trial is created or changes state, other than by starting.
  [[nodiscard]] std::int64_t revision() const { return revision_; }

  // The trials that events have concerned since the last call.
  std::set<TrialId> take_changed() { return std::exchange(changed_, {}); }
  // The trials that got a run or a standing since the last call, or of which a run has changed state but by starting.
  std::set<TrialId> take_moved() { return std::exchange(moved_, {}); }
  // Where the space is learnt: the runs that have asked for values or changed state since the last call.
  std::set<TrialId> take_declaring() { return std::exchange(declaring_, {}); }
  Output take_output() { return std::exchange(output_, {}); }

 private:
  using QueuePosition = std::tuple<bool, Millis, std::int64_t, TrialId>;
  // What the searcher is told of the trial.
  [[nodiscard]] Observation searched_observation(const Trial& trial) const;
  [[nodiscard]] QueuePosition queue_position_of(const Trial& trial) const;
  void index(const Trial& trial, bool present);
  // Whether the trial has reported its objective since the verdict that halted it.
  [[nodiscard]] bool reported_since_verdict(TrialId id) const;

  Experiment experiment_;
  Millis now_ = 0;
  std::int64_t steps_at_once_ = 1;
  Output output_;
  std::set<QueuePosition> queue_;
  std::map<TrialId, std::int64_t> arrivals_;  // numbers the runs that this recorder has queued, while they wait
  std::int64_t last_arrival_ = 0;
  std::set<TrialId> running_;
  std::set<TrialId> paused_;
  std::set<TrialId> changed_;
  std::set<TrialId> moved_;
  std::set<TrialId> declaring_;
  bool only_races_ = false;
  std::int64_t revision_ = 0;
};

}  // namespace trimtab
