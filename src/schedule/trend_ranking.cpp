#include "schedule/trend_ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/objective.h"

namespace trimtab::schedule {
namespace {

constexpr double kLeaderDecay = 0.6;  // each leader's weight, relative to the one before
constexpr std::ptrdiff_t kMostSmoothed = 16;

// The median loss over the last third of the reports up to this one, so that noise and spikes count for little.
double smoothed_loss(const Curve& curve, const Curve::Report& report) {
  const std::ptrdiff_t earlier = std::min((&report - curve.reports().data()) / 3, kMostSmoothed - 1);
  if (earlier == 0 || !std::isfinite(report.loss)) return report.loss;
  std::array<double, kMostSmoothed> losses{};
  std::size_t count = 0;
  for (const Curve::Report& recent : std::span(&report - earlier, &report + 1)) {
    if (std::isfinite(recent.loss)) losses[count++] = recent.loss;
  }
  std::partial_sort(losses.data(), losses.data() + (count / 2) + 1, losses.data() + count);
  return std::midpoint(losses[(count - 1) / 2], losses[count / 2]);
}

}  // namespace

double log_distance(std::int64_t earlier, double later) { return std::log(later / static_cast<double>(earlier)); }

std::optional<double> slope_at(const Curve& curve, const Curve::Report& report) {
  const Curve::Report* before = curve.as_of(report.step - (report.step / 2));
  if (before == nullptr || before->step < 1) before = curve.reaching(1);
  if (before == nullptr || before->step >= report.step) return std::nullopt;
  const double slope = (smoothed_loss(curve, report) - smoothed_loss(curve, *before)) /
                       log_distance(before->step, static_cast<double>(report.step));
  return std::isfinite(slope) ? slope : 0;
}

TrendRanking::TrendRanking(std::vector<const TrialHistory*> rivals, std::vector<const TrialHistory*> leaders,
                           Setup setup)
    : rivals_(std::move(rivals)),
      leaders_(std::move(leaders)),
      setup_(setup),
      reach_(setup.trend * log_distance(setup.step, setup.end)) {
  projected_losses_.reserve(rivals_.size());
  for (const TrialHistory* rival : rivals_) {
    if (const auto projected = projected_loss(*rival)) projected_losses_.push_back(*projected);
  }
}

std::optional<double> TrendRanking::projected_loss(const TrialHistory& trial) const {
  const Curve::Report* report = trial.curve.as_of(setup_.step);
  const bool short_of_it = trial.curve.last_step() < setup_.step;
  if (report == nullptr || (short_of_it && trial.live())) return std::nullopt;
  const double loss = smoothed_loss(trial.curve, *report);
  return short_of_it ? loss : loss + (reach_ * slope_at(trial.curve, *report).value_or(0));
}

std::int64_t TrendRanking::rank_of(double projected) const {
  const auto is_better = [projected](double other) { return ranks_before(other, projected); };
  return std::ranges::count_if(projected_losses_, is_better) + 1;
}

double TrendRanking::leaders_rank() const {
  const auto rank = [this](const TrialHistory& leader) -> std::optional<double> {
    const auto projected = projected_loss(leader);
    if (!projected || (!leader.succeeded() && leader.curve.last_step() < setup_.step)) return std::nullopt;
    return static_cast<double>(rank_of(*projected));
  };
  return mean_over_leaders(rank).value_or(1);
}

double TrendRanking::leaders_final_rank() {
  double sum = 0;
  double weights = 0;
  double weight = 1;
  for (std::size_t rank = 1; rank <= kLeaders; ++rank, weight *= kLeaderDecay) {
    sum += weight * static_cast<double>(rank);
    weights += weight;
  }
  return sum / weights;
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
