#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/decision.h"
#include "core/decision_steps.h"
#include "core/earlier_sweep.h"
#include "core/objective.h"
#include "core/observation.h"
#include "core/options.h"
#include "core/space.h"

namespace trimtab {

// What a scheduler needs to know of the sweep to decide on paused trials.
struct SweepState {
  bool more_trials = true;  // whether the searcher may still add trials
  std::int64_t slots = 1;   // how many trials can run at once
};

// Decides which trials go on. Does no I/O and reads no clock. Not thread-safe.
//
// A scheduler is never stored: a continued run builds a new one, observes every trial in order of id with its
// latest status, and records each one's reports that still count. `judge` and `review` are not replayed, so they
// must follow from `observe` and `record` alone. A decision has taken effect only once it is observed, and may
// be asked for again before that.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  [[nodiscard]] virtual DecisionSteps decision_steps() const = 0;

  // Called when a trial is created, before any of its reports, and whenever its status changes.
  virtual void observe(const Observation& trial) = 0;

  // Called for every report of the first objective. A step that is not above the trial's last means that it went
  // back to a checkpoint or started again: this report replaces those from that step on. A clone's steps go on
  // from its donor's.
  virtual void record(const Progress& report) = 0;

  // Called after `record` when that report reached a decision step.
  [[nodiscard]] virtual Decision judge(TrialId trial) = 0;

  // Decisions on paused trials. Called whenever a trial has paused or ended while any is paused. When no trial is
  // pending and no more will come, those still paused afterwards are stopped.
  [[nodiscard]] virtual std::vector<Decision> review(const SweepState& /*sweep_state*/) { return {}; }

  // The most trials, clones aside, that the searcher should add; nullopt leaves it to the limits.
  [[nodiscard]] virtual std::optional<std::int64_t> population() const { return std::nullopt; }

  // Whether the scheduler clones trials. Each live trial's checkpoint from its latest decision step is then kept.
  [[nodiscard]] virtual bool clones() const { return false; }
};

// What a scheduler is told of the sweep when it is made.
struct ScheduleProblem {
  Space space;
  Objective objective;
  std::uint64_t seed = 0;
  std::int64_t slots = 1;
  std::optional<std::int64_t> trial_budget;
  std::vector<EarlierSweep> sources;
};

// The schemas of all schedulers that users can name, "none" included.
std::span<const ComponentSchema> scheduler_schemas();

// Null for "none". `choice` has been checked against its schema. Throws InputError if its options contradict
// each other or the problem.
std::unique_ptr<Scheduler> make_scheduler(const Component& choice, const ScheduleProblem& problem);

}  // namespace trimtab
