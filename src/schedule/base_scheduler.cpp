#include "schedule/base_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/text.h"

namespace trimtab::schedule {
namespace {

// Bounds on the cache of rankings, which trials that each report at different steps would fill without end.
constexpr std::size_t kMostRankings = 16'384;
constexpr std::int64_t kMostRanked = 4'000'000;
constexpr std::ptrdiff_t kResultsForHorizon = 64;

}  // namespace

BaseScheduler::BaseScheduler(std::string name, const Value& options, Objective objective, DecisionSteps steps)
    : name_(std::move(name)),
      objective_(std::move(objective)),
      own_steps_(std::move(steps)),
      max_step_(options["max_step"].maybe_int()),
      negates_losses_(options["goal"] == (objective_.goal == Objective::Goal::kMaximize ? "minimize" : "maximize")) {
  if (negates_losses_)
    objective_.goal = options["goal"] == "maximize" ? Objective::Goal::kMaximize : Objective::Goal::kMinimize;
}

DecisionSteps BaseScheduler::decision_steps() const {
  DecisionSteps steps = own_steps();
  if (max_step_) steps.at.push_back(*max_step_);
  return steps;
}

void BaseScheduler::observe(const Observation& trial) {
  rerank(trial.id, kNoStep, Change::kWithdraw);
  history_.observe(trial);
  rerank(trial.id, kNoStep, Change::kEnter);
}

void BaseScheduler::record(const Progress& report) {
  const Curve::Report* kept = report.step == kNoStep ? nullptr : history_[report.trial].curve.as_of(report.step - 1);
  const std::int64_t unchanged = kept != nullptr ? kept->step : kNoStep;
  rerank(report.trial, unchanged, Change::kWithdraw);
  history_.record(negates_losses_ ? Progress{report.trial, report.step, -report.loss, report.checkpoint, report.weight}
                                  : report);
  rerank(report.trial, unchanged, Change::kEnter);
}

Decision BaseScheduler::judge(TrialId id) {
  const TrialHistory& trial = history_[id];
  if (at_max_step(trial)) return finish(trial);
  if (trial.curve.empty() || trial.catching_up()) return {.trial = id};
  Decision decision = verdict(trial);
  if (negates_losses_) decision.predicted_loss.reset();
  return decision;
}

std::vector<Decision> BaseScheduler::review(const SweepState& /*sweep_state*/) {
  std::vector<Decision> decisions;
  for (const TrialId id : history_.paused()) {
    const TrialHistory& trial = history_[id];
    decisions.push_back(at_max_step(trial) ? finish(trial) : proceed(trial));
  }
  return decisions;
}

std::optional<double> BaseScheduler::ranked_loss(const TrialHistory& trial, std::int64_t step) const {
  return score(*trial.curve.reaching(step));
}

const Ranking& BaseScheduler::ranking_at(std::int64_t step) {
  if (const auto found = rankings_.find(step); found != rankings_.end()) return found->second;
  if (rankings_.size() >= kMostRankings || ranked_ >= kMostRanked) {
    rankings_.clear();
    ranked_ = 0;
  }
  Ranking& ranking = rankings_[step];
  for (const TrialHistory& trial : history_.trials()) {
    if (trial.curve.last_step() < step) continue;
    if (const auto loss = ranked_loss(trial, step)) ranking.insert({.loss = *loss, .trial = trial.id});
  }
  ranked_ += ranking.size();
  return ranking;
}

std::optional<std::int64_t> BaseScheduler::horizon() const {
  if (max_step_ || results_.empty()) return max_step_;
  std::int64_t furthest = kNoStep;
  for (const TrialScore& result : results_ | std::views::take(kResultsForHorizon)) {
    furthest = std::max(furthest, history_[result.trial].curve.last_step());
  }
  return furthest;
}

double BaseScheduler::score(const Curve::Report& report) const {
  return std::isnan(report.loss) ? report.loss : report.taken(objective_.take);
}

std::string BaseScheduler::number(double loss) const { return format_number(objective_.value_of(loss) + 0.0); }

std::string BaseScheduler::only_the_best(std::int64_t count) {
  return count == 1 ? "only the best one continues" : fmt::format("only the best {} continue", count);
}

Decision BaseScheduler::decide(const TrialHistory& trial, Decision::Action action, std::string_view why) const {
  return decide_at(trial.curve.last_step(), trial.id, action, why);
}

Decision BaseScheduler::decide_at(std::int64_t step, TrialId trial, Decision::Action action,
                                  std::string_view why) const {
  return {.trial = trial, .action = action, .reason = fmt::format("{}: at step {}, {}", name_, step, why)};
}

void BaseScheduler::rerank(TrialId id, std::int64_t after, Change change) {
  const TrialHistory& trial = history_[id];
  if (trial.curve.empty()) return;
  const auto apply = [change, id](auto& scores, double loss) {
    if (change == Change::kEnter) {
      scores.insert({.loss = loss, .trial = id});
    } else {
      scores.erase({.loss = loss, .trial = id});
    }
  };
  const Curve::Report& last = trial.curve.last();
  if (trial.succeeded() && trial.feasible && std::isfinite(score(last))) apply(results_, score(last));
  for (auto kept = rankings_.upper_bound(after); kept != rankings_.end() && kept->first <= last.step; ++kept) {
    if (const auto loss = ranked_loss(trial, kept->first)) apply(kept->second, *loss);
  }
}

}  // namespace trimtab::schedule
