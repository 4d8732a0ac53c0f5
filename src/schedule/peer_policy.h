#pragma once
#include "schedule/base_scheduler.h"

namespace trimtab::schedule {

// A view of a ranking that leaves out the trial being judged. Never empty.
class Peers {
 public:
  Peers(const Ranking& all, std::int64_t own_position) : all_(&all), own_position_(own_position) {}

  [[nodiscard]] std::int64_t size() const { return all_->size() - 1; }
  // The peer at a position, with the best at 0.
  [[nodiscard]] TrialScore at(std::int64_t position) const {
    return all_->at(position < own_position_ ? position : position + 1);
  }

 private:
  const Ranking* all_;
  std::int64_t own_position_;
};

// The base of the rules that compare a trial with its peers at regular steps: median, bandit and truncation.
class PeerPolicy : public BaseScheduler {
 public:
  PeerPolicy(const std::string& name, const Value& options, const ScheduleProblem& problem);

  // The rule's own options, followed by those that all share.
  static std::vector<OptionSchema> with_shared_options(std::vector<OptionSchema> own, std::int64_t min_peers);

 protected:
  // The number that ranks a peer, given its last report up to the step. That report's loss is not NaN.
  [[nodiscard]] virtual double statistic(const Curve::Report& report) const = 0;
  // The rule itself. Called only when there are enough peers and the trial's last loss is not NaN.
  [[nodiscard]] virtual Decision compare(const TrialHistory& trial, const Peers& peers) const = 0;
  [[nodiscard]] std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const override;

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) final;

  std::int64_t min_peers_;
};

}  // namespace trimtab::schedule
