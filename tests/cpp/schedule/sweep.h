#pragma once
#include <deque>
#include <functional>

#include "schedule/stage.h"

namespace trimtab::schedule {

// A small stand-in for the engine, which runs a whole sweep of made-up trials under a scheduler.
class Sweep {
 public:
  struct Trial {
    Observation seen;
    std::vector<Progress> reports;  // those that still count
    std::int64_t saved_step = 0;
    std::string reason;
  };

  struct Setup {
    std::string name;
    std::string options;
    std::int64_t trials = 30;
    std::int64_t slots = 1;
    std::int64_t length = 27;  // the step at which a trial ends by itself
    std::int64_t stride = 1;
    bool checkpoints = true;
    double fault_chance = 0;  // at each step, of failing, and of being interrupted
    std::uint64_t seed = 0;
    // Asks a scheduler that was rebuilt from the history too, and expects the same decisions.
    bool compare_with_rebuilt = false;
    // The space is x, from 0 to 1.
    std::function<double(double x, std::int64_t step, Random& random)> loss = [](double x, std::int64_t step, Random&) {
      return x + (1 / static_cast<double>(step));
    };
  };

  // Runs to the end, and fails the test if there is none or the scheduler breaks its contract.
  explicit Sweep(Setup setup);

  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] std::int64_t count(Status status) const;
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // Of the trials that succeeded.
  [[nodiscard]] double best_loss() const;

 private:
  [[nodiscard]] bool more_trials() const;
  [[nodiscard]] std::unique_ptr<Scheduler> rebuilt() const;
  void create(Observation seen);
  void set(TrialId id, Status status);
  void requeue(TrialId id);
  void advance(TrialId id);
  void judge(TrialId id);
  void review();
  void apply(const Decision& decision);

  Setup setup_;
  ScheduleProblem problem_;
  std::unique_ptr<Scheduler> scheduler_;
  Random random_;
  std::vector<Trial> trials_;
  std::deque<TrialId> queue_;
  std::vector<TrialId> running_;
  std::int64_t suggested_ = 0;
  std::int64_t steps_ = 0;
  bool changed_ = false;
  std::optional<SweepState> reviewed_;
};

}  // namespace trimtab::schedule
