#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/advisor.h"
#include "engine/attempts.h"
#include "engine/dispatch.h"
#include "engine/hosts.h"
#include "engine/ledger.h"
#include "engine/proposals.h"
#include "engine/recorder.h"
#include "engine/throttle.h"
#include "engine/verdicts.h"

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
  // For the functions in steering.h, which work with or without a run.
  Recorder& recorder() { return recorder_; }
  void set_time(Millis now) { recorder_.set_time(now); }

  // The first configuration or a changed one. During a run, `brief_advisors` must follow.
  void configure(Configured configured);

  // `brief_advisors` must follow. The executors include those of all open attempts.
  void begin_run(std::vector<ExecutorTerms> executors);
  // Tells new advisors all that has happened. What their predecessors still owed is forgotten.
  void brief_advisors(std::span<const Progress> learning_curves);
  // Halts the running trials, to go on in a later run, and ends this one when they are gone. The first cause stands.
  void end_run(RunState state, const std::string& reason);
  [[nodiscard]] bool is_running() const { return running_; }
  [[nodiscard]] bool is_ending() const { return ending_.has_value(); }

  // Only during a run, or after it.
  void receive(const HostId& host, HostNews news) { dispatch_->receive(host, std::move(news)); }
  // What this machine offers, if it is the only executor and its agent has told.
  [[nodiscard]] const HostFacts* sole_host() const;
  // Why this run's hosts could not run the trials of a changed spec.
  [[nodiscard]] std::optional<std::string> objection_to(const Spec& changed) const;
  void receive(Advice advice);
  // Has those checkpoints in the state folder deleted that a crash kept from being stored, or from being deleted.
  void drop_stray_checkpoints(std::span<const CheckpointId> on_disk) { dispatch_->drop_strays(kThisMachine, on_disk); }

  // Does all that has become possible.
  Output settle();
  // When `settle` must be called even if nothing happens.
  [[nodiscard]] std::optional<Millis> next_deadline() const;

 private:
  // The queue, less the gangs that would find no room even if nothing ran.
  struct Lineup {
    const Trial* next = nullptr;
    std::int64_t passed = 0;
    std::string note;  // why the first of those waits
  };

  void advance();
  void fill_slots();
  Lineup line_up();
  bool fail_if_it_cannot_start(const Trial& trial);
  bool end_if_hopeless();
  Fit find_slot(const Trial* next);
  void note_end(const Trial& trial, const Exit& exit);
  void note_ambiguity(const Trial& trial);
  [[nodiscard]] bool is_giving_up() const;
  [[nodiscard]] Millis elapsed() const;
  void end_if_done();
  void set_waiting(const std::string& reason, const std::string& further);
  void reset_ledger();
  // Returns the trials that have changed since the last call.
  std::set<TrialId> release_checkpoints();

  Recorder recorder_;
  SchedulerTraits scheduler_;
  Verdicts verdicts_;
  Attempts attempts_;
  std::unique_ptr<Hosts> hosts_;
  std::unique_ptr<Dispatch> dispatch_;
  std::unique_ptr<Proposals> proposals_;
  std::unique_ptr<Ledger> ledger_;
  Throttle throttle_;
  // Trials whose checkpoints are to be looked at, once the scheduler has answered up to this question: an answer
  // that is on its way may name one, or stop the trial at it.
  std::map<TrialId, std::int64_t> checkpoints_due_;

  bool running_ = false;
  Millis run_began_ = 0;
  std::optional<RunEnded> ending_;
  std::string ambiguity_;  // why no further trial starts, once one's value has turned out ambiguous
  bool has_success_ = false;
  bool is_resized_ = false;    // `resources` were changed in this run, and can be changed back
  std::int64_t failures_ = 0;  // in this run
  TrialId last_failure_ = 0;
};

}  // namespace trimtab
