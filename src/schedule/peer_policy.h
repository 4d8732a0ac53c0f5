#pragma once
#include "schedule/base_scheduler.h"

namespace trimtab::schedule {

// The other trials that have reached a step, as they stood there. Never empty.
class Peers {
 public:
  Peers(const Ranking& all, std::int64_t own_position) : all_(&all), own_position_(own_position) {}

  [[nodiscard]] std::int64_t size() const { return all_->size() - 1; }
  // The best is at 0.
  [[nodiscard]] Standing at(std::int64_t position) const {
    return all_->at(position < own_position_ ? position : position + 1);
  }

 private:
  const Ranking* all_;
  std::int64_t own_position_;
};

// A rule that compares a trial with its peers at regular steps: median, bandit and truncation.
class PeerPolicy : public BaseScheduler {
 public:
  PeerPolicy(const std::string& name, const Value& options, const ScheduleProblem& problem);

  // The rule's own options, followed by those that all share.
  static std::vector<OptionSchema> with_shared_options(std::vector<OptionSchema> own, std::int64_t min_peers);

 protected:
  // What a peer is ranked by, from its last report up to the step. That report's loss is not NaN.
  [[nodiscard]] virtual double statistic(const Curve::Report& report) const = 0;
  // There are enough peers, and the trial's last loss is not NaN.
  [[nodiscard]] virtual Decision compare(const TrialHistory& trial, const Peers& peers) const = 0;
  [[nodiscard]] std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const override;

 private:
  [[nodiscard]] DecisionSteps own_steps() const final { return steps_; }
  [[nodiscard]] Decision verdict(const TrialHistory& trial) final;

  DecisionSteps steps_;
  std::int64_t min_peers_;
};

}  // namespace trimtab::schedule
