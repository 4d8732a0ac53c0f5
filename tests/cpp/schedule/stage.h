#pragma once
#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

#include "core/json.h"
#include "schedule/scheduler.h"

namespace trimtab::schedule {

using Action = Decision::Action;
using Status = Observation::Status;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline ScheduleProblem minimizing() { return {.objective = {.metric = "loss"}}; }
inline ScheduleProblem maximizing() { return {.objective = {.metric = "acc", .goal = Objective::Goal::kMaximize}}; }

inline std::unique_ptr<Scheduler> scheduler_from(const std::string& name, const std::string& options,
                                                 const ScheduleProblem& problem) {
  return make_scheduler({.name = name, .options = parse_json(options)}, problem);
}

// Plays the engine's part by hand. Values have the user's sign, and `options` is JSON.
class Stage {
 public:
  Stage(const std::string& name, const std::string& options, ScheduleProblem problem = minimizing())
      : problem_(std::move(problem)), scheduler_(scheduler_from(name, options, problem_)) {}

  Scheduler& scheduler() { return *scheduler_; }

  TrialId start(Params params = Value::map()) {
    trials_.push_back({.id = std::ssize(trials_), .params = std::move(params)});
    scheduler_->observe(trials_.back());
    return trials_.back().id;
  }

  void set(TrialId id, Status status) {
    trials_.at(id).status = status;
    scheduler_->observe(trials_.at(id));
  }

  void record(TrialId id, std::int64_t step, double value, const CheckpointId& checkpoint = "") {
    trials_.at(id).step = step;
    scheduler_->record(
        {.trial = id, .step = step, .loss = problem_.objective.loss_of(value), .checkpoint = checkpoint});
  }

  // Records, and judges if a decision step was reached. The decision is not carried out.
  Decision report(TrialId id, std::int64_t step, double value, const CheckpointId& checkpoint = "") {
    const std::int64_t previous = std::min(trials_.at(id).step, step - 1);
    record(id, step, value, checkpoint);
    return scheduler_->decision_steps().reached(previous, step) ? scheduler_->judge(id) : Decision{.trial = id};
  }

  // A trial that reported these values at steps 1, 2 and so on, unjudged.
  TrialId past(const std::vector<double>& values, Status status = Status::kSucceeded) {
    const TrialId id = start();
    for (const double value : values) record(id, trials_.at(id).step + 1, value);
    set(id, status);
    return id;
  }

  // The first decision other than to continue on a new trial with these values, or else the last.
  Decision run(const std::vector<double>& values) {
    Decision decision{.trial = start()};
    for (std::size_t index = 0; index < values.size() && decision.action == Action::kContinue; ++index) {
      decision = report(decision.trial, static_cast<std::int64_t>(index) + 1, values[index]);
    }
    return decision;
  }

 private:
  ScheduleProblem problem_;
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<Observation> trials_;
};

}  // namespace trimtab::schedule
