#include "schedule/curve_lesson.h"

#include <algorithm>
#include <cmath>

#include "schedule/auto.h"
#include "schedule/trend_ranking.h"

namespace trimtab::schedule {
namespace {

constexpr std::size_t kMostCurves = 2000;
constexpr double kThinningFactor = 1.02;  // a kept report's step is at least this times that of the one before
constexpr std::size_t kLeastCurves = 8;
constexpr std::int64_t kLeastFinished = 2;
constexpr double kStepFactor = 1.5;  // between the steps of a lesson

// The median of the steps at which the trials first reported.
std::int64_t usual_first_step(std::span<const TrialHistory> trials) {
  std::vector<std::int64_t> steps;
  for (const TrialHistory& trial : trials) steps.push_back(trial.curve.reports().front().step);
  std::ranges::sort(steps);
  return steps[steps.size() / 2];
}

double share_ahead_at(const CurveLesson& lesson, double progress) {
  const double step = progress * static_cast<double>(lesson.last_step);
  const auto step_of = [](const EarlyStanding& standing) { return static_cast<double>(standing.step); };
  const auto next = std::ranges::upper_bound(lesson.standings, step, {}, step_of);
  // The source did not report this early, and ranks say the less the earlier they are.
  if (next == lesson.standings.begin()) return std::min(next->share_ahead * step_of(*next) / step, 1.0);
  const EarlyStanding& before = *std::prev(next);
  const EarlyStanding after = next == lesson.standings.end() ? EarlyStanding{.step = lesson.last_step} : *next;
  const double way = (step - step_of(before)) / std::max(step_of(after) - step_of(before), 1.0);
  return std::lerp(before.share_ahead, after.share_ahead, std::min(way, 1.0));
}

}  // namespace

void SourceCurves::add(const Curve& curve, double result, bool was_stopped) {
  if (curve.last_step() < 1 || trials_.size() == kMostCurves) return;
  TrialHistory& trial = trials_.emplace_back();
  trial.status = was_stopped ? Observation::Status::kStopped : Observation::Status::kSucceeded;
  double least_step = 1;
  for (const Curve::Report& report : curve.reports()) {
    if (static_cast<double>(report.step) < least_step && &report != &curve.last()) continue;
    trial.curve.add(report.step, report.loss);
    least_step = kThinningFactor * static_cast<double>(report.step);
  }
  results_.push_back(result);
}

CurveLesson SourceCurves::lesson() const {
  if (trials_.size() < kLeastCurves || std::ranges::count_if(trials_, &TrialHistory::succeeded) < kLeastFinished)
    return {};
  const std::vector<const TrialHistory*> best = leaders();
  CurveLesson lesson{.curve_count = std::ssize(trials_)};
  for (const TrialHistory* leader : best) lesson.last_step = std::max(lesson.last_step, leader->curve.last_step());
  const auto end = static_cast<double>(lesson.last_step);
  std::vector<const TrialHistory*> all;
  all.reserve(trials_.size());
  for (const TrialHistory& trial : trials_) all.push_back(&trial);

  for (std::int64_t step = usual_first_step(trials_), next = 0; step < lesson.last_step; step = next) {
    const double later = std::ceil(kStepFactor * static_cast<double>(step));
    next = later < end ? static_cast<std::int64_t>(later) : lesson.last_step;
    const TrendRanking ranking(all, best, {.step = step, .end = end, .trend = AutoWeights().trend});
    const double overtaken = std::max(ranking.leaders_rank() - TrendRanking::leaders_final_rank(), 0.0);
    // A trial that the source stopped had no chance to come from behind. So the true share lies between the share of
    // all trials and the share of those that were let through, and their geometric mean is taken.
    const double compared = static_cast<double>(ranking.size()) * std::sqrt(share_let_through(step, next));
    lesson.standings.push_back({.step = step, .share_ahead = overtaken < compared ? overtaken / compared : 1});
  }
  return lesson.is_blank() ? CurveLesson() : lesson;
}

std::vector<const TrialHistory*> SourceCurves::leaders() const {
  std::vector<const TrialHistory*> best;
  for (std::size_t index = 0; index < trials_.size(); ++index) {
    if (std::isfinite(results_[index])) best.push_back(&trials_[index]);
  }
  std::ranges::stable_sort(best, {}, [this](const TrialHistory* trial) {
    return results_[static_cast<std::size_t>(trial - trials_.data())];
  });
  best.resize(std::min(best.size(), kLeaders));
  return best;
}

double SourceCurves::share_let_through(std::int64_t step, std::int64_t next) const {
  const auto count_at = [this](std::int64_t least) {
    return static_cast<double>(std::ranges::count_if(
        trials_, [least](const TrialHistory& trial) { return trial.succeeded() || trial.curve.last_step() >= least; }));
  };
  return count_at(next) / count_at(step);
}

double foretold_rank(std::span<const CurveLesson> lessons, double progress, double rivals) {
  double overtaken = 0;
  for (const CurveLesson& lesson : lessons) {
    // A source says nothing of more trials than it had.
    overtaken += share_ahead_at(lesson, progress) * std::min(rivals, static_cast<double>(lesson.curve_count));
  }
  return TrendRanking::leaders_final_rank() + (overtaken / static_cast<double>(lessons.size()));
}

}  // namespace trimtab::schedule
