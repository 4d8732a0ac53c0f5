#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "schedule/history.h"

namespace trimtab::schedule {

// How many of the best trials are the leaders, whose ranks at a step show how low a rank can still win.
inline constexpr std::size_t kLeaders = 5;

// log(later / earlier), for steps from 1 up.
double log_distance(std::int64_t earlier, double later);

// A curve's trend: the change in its smoothed loss for each unit of log step, over the second half of the steps up to
// this report, which is one of the curve's. Nullopt for the first report.
std::optional<double> slope_at(const Curve& curve, const Curve::Report& report);

// For the scheduler `auto`: ranks the other trials (rivals) at one step by their loss, projected along its trend.
class TrendRanking {
 public:
  struct Setup {
    std::int64_t step = 0;
    double end = 0;    // the horizon
    double trend = 0;  // the share of the way to the horizon, in log steps, for which a trend is followed
  };

  // The trials have reports and outlive this object. `leaders` are the best rivals, best first.
  TrendRanking(std::vector<const TrialHistory*> rivals, std::vector<const TrialHistory*> leaders, Setup setup);

  [[nodiscard]] double end() const { return setup_.end; }
  // How many rivals have a projected loss.
  [[nodiscard]] std::int64_t size() const { return std::ssize(projected_losses_); }
  // The trial's smoothed loss at the step, moved along its trend. Nullopt if the trial has yet to reach the step. A
  // trial that ended earlier keeps its last loss.
  [[nodiscard]] std::optional<double> projected_loss(const TrialHistory& trial) const;
  // The rank that this projected loss has, from 1. Ties share the better rank.
  [[nodiscard]] std::int64_t rank_of(double projected) const;

  // The leaders' mean rank at the step; 1 if none has reached it.
  [[nodiscard]] double leaders_rank() const;
  // What `leaders_rank` gives if the leaders are in their final places already.
  [[nodiscard]] static double leaders_final_rank();
  // The share of the rivals that were ahead of the leaders at their first report from step `first` on.
  [[nodiscard]] double share_ahead_of_leaders(std::int64_t first) const;

 private:
  // The mean of `measure`, in which better leaders weigh more. Leaders for which it gives nullopt are left out.
  [[nodiscard]] std::optional<double> mean_over_leaders(
      const std::function<std::optional<double>(const TrialHistory&)>& measure) const;

  std::vector<const TrialHistory*> rivals_;
  std::vector<const TrialHistory*> leaders_;
  Setup setup_;
  double reach_;  // how far a trend is followed, in log steps
  std::vector<double> projected_losses_;
};

}  // namespace trimtab::schedule
