#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "schedule/history.h"

namespace trimtab::schedule {

// log(later / earlier), for steps from 1 up.
double log_distance(std::int64_t earlier, double later);

// How much a curve's level changed for each unit of log step, over the second half of the way to this report.
// Nullopt for its first.
std::optional<double> slope_at(const Curve& curve, const Curve::Report& report);

// A trial's rivals, ranked by level and trend at one step, and what the best of them teach about that step.
class Field {
 public:
  // All have reports, and outlive it. `leaders` are the best of the rivals, best first. `end` is the last step.
  Field(std::vector<const TrialHistory*> rivals, std::vector<const TrialHistory*> leaders, std::int64_t step,
        double end);

  [[nodiscard]] double end() const { return end_; }
  // How many rivals have a prospect.
  [[nodiscard]] std::int64_t size() const { return std::ssize(prospects_); }
  // The trial's level at the step, moved along its trend. Nullopt for one that has yet to get there; one that ended
  // earlier stays where it was.
  [[nodiscard]] std::optional<double> prospect_of(const TrialHistory& trial) const;
  // From 1. Ties share the better rank.
  [[nodiscard]] std::int64_t rank_of(double prospect) const;

  // Where the leaders ranked at the step; 1 if none has been there.
  [[nodiscard]] double leaders_rank() const;
  // The share of the rivals that were ahead of the leaders at their first report from step `first` on.
  [[nodiscard]] double share_ahead_of_leaders(std::int64_t first) const;

 private:
  // The better a leader, the more it weighs. Those for which `measure` gives nullopt are left out.
  [[nodiscard]] std::optional<double> mean_over_leaders(
      const std::function<std::optional<double>(const TrialHistory&)>& measure) const;

  std::vector<const TrialHistory*> rivals_;
  std::vector<const TrialHistory*> leaders_;
  std::int64_t step_;
  double end_;
  std::vector<double> prospects_;  // sorted
};

}  // namespace trimtab::schedule
