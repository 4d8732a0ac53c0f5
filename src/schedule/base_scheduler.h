#pragma once
#include <map>
#include <string>

#include "schedule/history.h"
#include "schedule/ranking.h"
#include "schedule/scheduler.h"

namespace trimtab::schedule {

// What all schedulers share: the history, rankings of the trials at any step, `max_step`, and wording.
class BaseScheduler : public Scheduler {
 public:
  // `options` has its defaults filled in. `name` opens every reason.
  BaseScheduler(std::string name, const Value& options, Objective objective);

  [[nodiscard]] DecisionSteps decision_steps() const final;
  void observe(const Observation& trial) override;
  void record(const Progress& report) override;
  [[nodiscard]] Decision judge(TrialId id) final;
  // Resumes all: a scheduler that never pauses may take over from one that did.
  [[nodiscard]] std::vector<Decision> review(const Outlook& outlook) override;

 protected:
  // The decision steps, max_step aside.
  [[nodiscard]] virtual DecisionSteps own_steps() const = 0;
  // The trial has reports, is below max_step, and is not repeating steps from before a pause.
  [[nodiscard]] virtual Decision verdict(const TrialHistory& trial) = 0;
  // The loss with which a trial that has reached `step` is ranked there; nullopt leaves it out. It may depend on
  // the status, and on reports up to the first at or after that step. By default it is that report's score.
  [[nodiscard]] virtual std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const;

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  [[nodiscard]] std::optional<std::int64_t> max_step() const { return max_step_; }
  [[nodiscard]] bool at_max_step(const TrialHistory& trial) const {
    return max_step_ && trial.curve.last_step() >= *max_step_;
  }
  // All trials that have reached the step. Valid until the next call.
  [[nodiscard]] const Ranking& ranking_at(std::int64_t step);
  // The trials that succeeded with a finite result and broke no constraint, best first.
  [[nodiscard]] const std::set<Standing>& results() const { return results_; }
  // Where trials end: max_step, or else the furthest that the best of those results went.
  [[nodiscard]] std::optional<std::int64_t> horizon() const;
  // What the trial's result would be if it ended with this report. A diverged trial has NaN, whatever came before.
  [[nodiscard]] double score(const Curve::Report& report) const;

  // "0.93", with the user's sign.
  [[nodiscard]] std::string number(double loss) const;
  // "val_acc 0.93".
  [[nodiscard]] std::string named(double loss) const { return objective_.metric + " " + number(loss); }
  [[nodiscard]] static Decision proceed(const TrialHistory& trial) { return {.trial = trial.id}; }
  // The reason reads "NAME: at step N, WHY".
  [[nodiscard]] Decision decide(const TrialHistory& trial, Decision::Action action, std::string_view why) const;
  // For a verdict on an earlier report than the last: a trial that does not wait for verdicts may have run on.
  [[nodiscard]] Decision decide_at(std::int64_t step, TrialId trial, Decision::Action action,
                                   std::string_view why) const;
  [[nodiscard]] Decision stop(const TrialHistory& trial, std::string_view why) const {
    return decide(trial, Decision::Action::kStop, why);
  }
  [[nodiscard]] Decision pause(const TrialHistory& trial, std::string_view why) const {
    return decide(trial, Decision::Action::kPause, why);
  }
  [[nodiscard]] Decision finish(const TrialHistory& trial) const {
    return decide(trial, Decision::Action::kFinish, "it has reached max_step");
  }

 private:
  enum class Change : std::uint8_t { kWithdraw, kEnter };

  // Changes the trial's entries in the results, and in the kept rankings of the steps above `after`.
  void rerank(TrialId id, std::int64_t after, Change change);

  std::string name_;
  Objective objective_;
  std::optional<std::int64_t> max_step_;
  bool mirrors_losses_;  // its option `goal` is not the objective's
  History history_;
  std::set<Standing> results_;
  std::map<std::int64_t, Ranking> rankings_;  // a cache: built when first asked for, then kept up to date
  std::int64_t ranked_ = 0;                   // entries made by building them
};

}  // namespace trimtab::schedule
