#include "schedule/trend_ranking.h"

#include <algorithm>
#include <cmath>

#include "core/objective.h"

namespace trimtab::schedule {
namespace {

constexpr double kLeaderDecay = 0.37;  // each leader's weight, relative to the one before
constexpr double kTrendWeight = 0.27;
constexpr double kTrendReach = 1.5;  // how far the trend is followed, in log steps

// The loss moved halfway to the best so far, so that one bad report counts for less than a lasting decline.
double smoothed_loss(const Curve::Report& report) { return (report.loss / 2) + (report.best / 2); }

}  // namespace

double log_distance(std::int64_t earlier, double later) { return std::log(later / static_cast<double>(earlier)); }

std::optional<double> slope_at(const Curve& curve, const Curve::Report& report) {
  const Curve::Report* before = curve.as_of(report.step - (report.step / 2));
  if (before == nullptr || before->step < 1) before = curve.reaching(1);
  if (before == nullptr || before->step >= report.step) return std::nullopt;
  const double slope =
      (smoothed_loss(report) - smoothed_loss(*before)) / log_distance(before->step, static_cast<double>(report.step));
  return std::isfinite(slope) ? slope : 0;
}

TrendRanking::TrendRanking(std::vector<const TrialHistory*> rivals, std::vector<const TrialHistory*> leaders,
                           std::int64_t step, double end)
    : rivals_(std::move(rivals)), leaders_(std::move(leaders)), step_(step), end_(end) {
  for (const TrialHistory* rival : rivals_) {
    if (const auto projected = projected_loss(*rival)) projected_losses_.push_back(*projected);
  }
  std::ranges::sort(projected_losses_, [](double left, double right) { return ranks_before(left, right); });
}

std::optional<double> TrendRanking::projected_loss(const TrialHistory& trial) const {
  const Curve::Report* report = trial.curve.as_of(step_);
  const bool short_of_it = trial.curve.last_step() < step_;
  if (report == nullptr || (short_of_it && trial.live())) return std::nullopt;
  const double reach = short_of_it ? 0 : std::min(log_distance(step_, end_), kTrendReach);
  return smoothed_loss(*report) + (kTrendWeight * reach * slope_at(trial.curve, *report).value_or(0));
}

std::int64_t TrendRanking::rank_of(double projected) const {
  const auto is_better = [projected](double other) { return ranks_before(other, projected); };
  return std::ranges::partition_point(projected_losses_, is_better) - projected_losses_.begin() + 1;
}

double TrendRanking::leaders_rank() const {
  const auto rank = [this](const TrialHistory& leader) -> std::optional<double> {
    const auto projected = projected_loss(leader);
    if (!projected || (!leader.succeeded() && leader.curve.last_step() < step_)) return std::nullopt;
    return static_cast<double>(rank_of(*projected));
  };
  return mean_over_leaders(rank).value_or(1);
}

double TrendRanking::share_ahead_of_leaders(std::int64_t first) const {
  const auto start_of = [first](const TrialHistory& trial) {
    const Curve::Report* report = trial.curve.reaching(first);
    return report != nullptr ? report->loss : NAN;
  };
  const auto share_ahead = [&](const TrialHistory& leader) {
    const auto ahead = std::ranges::count_if(
        rivals_, [&](const TrialHistory* rival) { return ranks_before(start_of(*rival), start_of(leader)); });
    return static_cast<double>(ahead) / static_cast<double>(rivals_.size());
  };
  return mean_over_leaders(share_ahead).value_or(0);
}

std::optional<double> TrendRanking::mean_over_leaders(
    const std::function<std::optional<double>(const TrialHistory&)>& measure) const {
  double sum = 0;
  double weights = 0;
  double weight = 1;
  for (const TrialHistory* leader : leaders_) {
    if (const auto value = measure(*leader)) {
      sum += weight * *value;
      weights += weight;
    }
    weight *= kLeaderDecay;
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

}  // namespace trimtab::schedule
