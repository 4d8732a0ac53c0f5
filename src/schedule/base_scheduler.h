#pragma once
#include <map>
#include <string>

#include "schedule/history.h"
#include "schedule/ranking.h"
#include "schedule/scheduler.h"

namespace trimtab::schedule {

// The base of all schedulers. Keeps the history, ranks trials at any step, applies `max_step`, and words reasons.
class BaseScheduler : public Scheduler {
 public:
  // `options` has its defaults filled in. `name` opens every reason. `steps` are where the subclass judges trials.
  BaseScheduler(std::string name, const Value& options, Objective objective, DecisionSteps steps);

  [[nodiscard]] DecisionSteps decision_steps() const final;
  void observe(const Observation& trial) override;
  void record(const Progress& report) override;
  [[nodiscard]] Decision judge(TrialId id) final;
  // Resumes every paused trial, because a scheduler that never pauses may take over from one that did.
  [[nodiscard]] std::vector<Decision> review(const SweepState& sweep_state) override;

 protected:
  // The subclass's rule. The trial has reports, is below max_step, and is not repeating steps from before a pause.
  [[nodiscard]] virtual Decision verdict(const TrialHistory& trial) = 0;
  // The loss that ranks a trial at `step`, which it has reached; nullopt leaves it out. An override may use the trial's
  // status and its reports up to the first at or after that step. The default is that report's score.
  [[nodiscard]] virtual std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const;

  // The steps given to the constructor. decision_steps() adds max_step to them.
  [[nodiscard]] const DecisionSteps& own_steps() const { return own_steps_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  [[nodiscard]] std::optional<std::int64_t> max_step() const { return max_step_; }
  [[nodiscard]] bool at_max_step(const TrialHistory& trial) const {
    return max_step_ && trial.curve.last_step() >= *max_step_;
  }
  // Ranks all trials that have reached the step. The reference is valid until the next call.
  [[nodiscard]] const Ranking& ranking_at(std::int64_t step);
  // The trials that succeeded with a finite result and broke no constraint, best first.
  [[nodiscard]] const std::set<TrialScore>& results() const { return results_; }
  // The step at which trials end: max_step, or else the last step that the best of results() reached.
  [[nodiscard]] std::optional<std::int64_t> horizon() const;
  // What the trial's result would be if it ended with this report. A diverged trial has NaN, whatever came before.
  [[nodiscard]] double score(const Curve::Report& report) const;

  // A loss as the user's metric, with the user's sign: "0.93".
  [[nodiscard]] std::string number(double loss) const;
  // The same with the metric's name: "val_acc 0.93".
  [[nodiscard]] std::string named(double loss) const { return objective_.metric + " " + number(loss); }
  [[nodiscard]] static Decision proceed(const TrialHistory& trial) { return {.trial = trial.id}; }
  // The reason reads "NAME: at step N, WHY".
  [[nodiscard]] Decision decide(const TrialHistory& trial, Decision::Action action, std::string_view why) const;
  // The same for a report before the last, since a trial that does not wait for decisions may have run on.
  [[nodiscard]] Decision decide_at(std::int64_t step, TrialId trial, Decision::Action action,
                                   std::string_view why) const;
  [[nodiscard]] Decision stop(const TrialHistory& trial, std::string_view why) const {
    return decide(trial, Decision::Action::kStop, why);
  }
  [[nodiscard]] Decision pause(const TrialHistory& trial, std::string_view why) const {
    return decide(trial, Decision::Action::kPause, why);
  }
  [[nodiscard]] Decision finish(const TrialHistory& trial) const {
    return decide(trial, Decision::Action::kFinish, "the trial has reached max_step");
  }

  // "only the best 3 continue".
  [[nodiscard]] static std::string only_the_best(std::int64_t count);

 private:
  enum class Change : std::uint8_t { kWithdraw, kEnter };

  // Withdraws or enters the trial's scores in `results_` and in the cached rankings of the steps above `after`.
  void rerank(TrialId id, std::int64_t after, Change change);

  std::string name_;
  Objective objective_;
  DecisionSteps own_steps_;
  std::optional<std::int64_t> max_step_;
  bool negates_losses_;  // whether the option `goal` is the opposite of the objective's
  History history_;
  std::set<TrialScore> results_;
  std::map<std::int64_t, Ranking> rankings_;  // a cache: built when first asked for, then kept up to date
  std::int64_t ranked_ = 0;                   // how many entries were made in building `rankings_`
};

}  // namespace trimtab::schedule
