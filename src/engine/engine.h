#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/advisor.h"
#include "engine/attempts.h"
#include "engine/declarations.h"
#include "engine/dispatcher.h"
#include "engine/hosts.h"
#include "engine/ledger.h"
#include "engine/proposals.h"
#include "engine/recorder.h"
#include "engine/scheduler_client.h"
#include "engine/steering.h"
#include "engine/throttle.h"

namespace trimtab {

// An experiment's state machine. It does no I/O and reads no clock: set the time, tell it what has happened, and
// call `settle` to get the events to store and the effects to carry out. Every effect is safe to repeat, so after a
// crash a new engine goes on from whatever was stored.
class Engine {
 public:
  explicit Engine(Experiment experiment);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const Experiment& experiment() const { return recorder_.experiment(); }
  [[nodiscard]] const std::set<TrialId>& running_trials() const { return recorder_.running(); }
  void set_time(Millis now) { recorder_.set_time(now); }
  // How many of a pipeline's steps, this one included, share the hosts' cores at present.
  void set_steps_at_once(std::int64_t count) { recorder_.set_steps_at_once(count); }

  // Applies the first configuration or a changed one. During a run, `brief_advisors` must follow.
  void configure(Configured configured);
  void record_project_files(ProjectFiles files) { recorder_.record(kNoTrial, std::move(files)); }

  // Steering, in steering.cpp. These methods work with or without a run. One that throws InputError has changed
  // nothing.
  TrialId add_trial(const Params& given, Bounds bounds = Bounds::kChecked);
  // Returns the ids in order, each once.
  std::vector<TrialId> cancel_trials(std::vector<TrialId> ids);
  // Queues the trials again with their retries renewed, and returns their ids. No ids means all that failed or timed
  // out. A trial whose latest checkpoint is among the `missing` restarts from an earlier one.
  std::vector<TrialId> retry_trials(std::vector<TrialId> ids, const std::vector<CheckpointId>& missing = {});
  TrialImport begin_import(ImportOptions options) { return {recorder_, std::move(options)}; }
  // After a change to the code or the config: queues the failed trials that still fit the space, and counts them.
  std::int64_t requeue_failed_trials(const std::string& reason);
  // Each queues a trial that is not running. The first discards all its checkpoints. The second discards its files and
  // the checkpoints past `step`.
  void repeat_from_start(TrialId id, std::string reason);
  void repeat_after_step(TrialId id, std::int64_t step, std::string reason);
  // Opens a race among the leading trials, or goes on with an open one. The next run makes no other runs.
  void request_race(const RaceRequest& request);
  // For a Study whose program has ended: queues the trials that it was evaluating, and ends its run.
  void end_abandoned_study();

  // `executors` must include those of all open attempts. `brief_advisors` must follow.
  void begin_run(std::vector<ExecutorInfo> executors);
  // Replays the experiment's past to new advisors. Answers that the old advisors still owed are no longer awaited.
  void brief_advisors(std::span<const Progress> learning_curves);
  // Halts the running trials, which a later run continues, and ends the run once they are gone. Only the first call
  // has an effect.
  void end_run(RunState state, const std::string& reason);
  [[nodiscard]] bool is_running() const { return running_; }
  [[nodiscard]] bool is_ending() const { return ending_.has_value(); }

  // `begin_run` must have been called.
  void receive(const HostId& host, HostUpdate news) { dispatch_->receive(host, std::move(news)); }
  // What this machine offers, if it is the only executor and its agent has reported. Otherwise null.
  [[nodiscard]] const HostFacts* sole_host() const;
  // Why this run's hosts could not run the trials of a changed spec; nullopt if they could.
  [[nodiscard]] std::optional<std::string> objection_to(const Spec& changed) const;
  void receive(Advice advice);
  // Orders the deletion of the checkpoints on disk that the journal does not list, such as a crash leaves behind.
  void drop_stray_checkpoints(std::span<const CheckpointId> on_disk) { dispatch_->drop_orphans(kThisMachine, on_disk); }

  // Makes every decision that the news so far allows, and returns the events, orders and questions since the last call.
  Output settle();
  // When `settle` must be called even if nothing happens.
  [[nodiscard]] std::optional<Millis> next_deadline() const;

 private:
  friend class AskAndTell;

  // The head of the queue, after skipping the gangs that would find no room even if nothing ran.
  struct QueueHead {
    const Trial* next = nullptr;
    std::int64_t skipped = 0;
    std::string note;  // why the first skipped gang waits
  };

  // How the runs with one value from `repeat`'s list have fared or, without a list, how all runs have.
  struct Record {
    bool has_success = false;
    std::int64_t failures = 0;  // in this run
    TrialId last_failure = 0;
  };

  void advance();
  void fill_slots();
  QueueHead find_queue_head();
  bool fail_if_it_cannot_start(const Trial& trial);
  bool end_if_hopeless();
  PlacementResult find_slot(const Trial* next);
  void note_end(const Trial& trial, const Exit& exit);
  void note_ambiguity(const Trial& trial);
  Record& record_of(const Trial& run);
  // The record with `limits.failures` failures and no success, which no trial can get past. Null if there is none.
  [[nodiscard]] const Record* hopeless_record() const;
  [[nodiscard]] bool is_bound_by_time() const;
  void end_if_done();
  void set_waiting(const std::string& reason, const std::string& further, WaitKind kind = WaitKind::kOther);
  void reset_ledger();
  // Returns the trials that have changed since the last call.
  std::set<TrialId> release_checkpoints();

  Recorder recorder_;
  SchedulerTraits scheduler_;
  SchedulerClient scheduler_client_;
  Attempts attempts_;
  SpaceLearner space_learner_{recorder_};
  std::unique_ptr<Hosts> hosts_;
  std::unique_ptr<Dispatcher> dispatch_;
  std::unique_ptr<Proposals> proposals_;
  std::unique_ptr<CheckpointLedger> ledger_;
  Throttle throttle_;
  // Trials whose checkpoints may be due for release, each with the number of the scheduler's answer to wait for. An
  // answer that is on its way may name a checkpoint, or stop the trial at one.
  std::map<TrialId, std::int64_t> checkpoints_due_;

  bool running_ = false;
  Millis run_began_ = 0;
  std::optional<RunEnded> ending_;
  std::string ambiguity_;    // why no further trial starts, once a trial's value has turned out ambiguous
  bool is_resized_ = false;  // `resources` were changed in this run, and can be changed back
  std::map<std::int64_t, Record> records_;  // by the position in `repeat`'s list
};

}  // namespace trimtab
