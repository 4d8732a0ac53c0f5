#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule/base_scheduler.h"
#include "schedule/forecast.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

constexpr std::size_t kDivergingReports = 3;
constexpr double kDivergingFactor = 3;

// Whether the latest losses run away from `best`. No curve family fits that, so a forecast would never stop the trial.
bool diverges(std::span<const Curve::Report> reports, double best) {
  if (reports.size() <= kDivergingReports) return false;
  const auto latest = reports.last(kDivergingReports + 1);
  const auto is_no_leap = [best](const Curve::Report& before, const Curve::Report& after) {
    return !(before.loss > best && after.loss - best >= kDivergingFactor * (before.loss - best));
  };
  return std::ranges::adjacent_find(latest, is_no_leap) == latest.end();
}

// Learning curve extrapolation (Domhan et al. 2015): stops a trial that is unlikely to match the best finished one.
class Extrapolation final : public BaseScheduler {
 public:
  Extrapolation(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("curve", options, problem.objective, regular_steps("curve", options)),
        least_chance_(options["chance"].as_number()),
        to_step_(options["to_step"].maybe_int()),
        threshold_(options["threshold"].maybe_number()) {}

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto end = to_step_ ? to_step_ : horizon();
    if (!end || results().empty()) return proceed(trial);
    const TrialScore best = *results().begin();
    if (score(trial.curve.last()) <= best.loss) return proceed(trial);
    if (diverges(trial.curve.reports(), best.loss)) {
      return stop(
          trial,
          fmt::format(
              "{} diverges: its distance from trial {}'s {} grew at least {:g}-fold at each of the last {} reports",
              named(trial.curve.last().loss), best.trial, number(best.loss), kDivergingFactor, kDivergingReports));
    }
    const auto forecast = Forecast::fit(trial.curve.reports(), *end, objective().take);
    if (!forecast) return proceed(trial);
    const auto objection = threshold_ ? misses_threshold(*forecast, best) : misses_chance(*forecast, best);
    if (!objection) return proceed(trial);
    const double predicted = forecast->quantile(0.5);
    Decision decision = stop(trial, fmt::format("{} is heading for {} at step {}{}", named(score(trial.curve.last())),
                                                number(predicted), *end, *objection));
    decision.predicted_loss = predicted;
    return decision;
  }

  // The two rules. Each returns the end of the reason to stop the trial, or nullopt if the trial may continue.
  [[nodiscard]] std::optional<std::string> misses_chance(const Forecast& forecast, const TrialScore& best) const {
    const double chance = forecast.chance_at_most(best.loss);
    if (chance >= least_chance_) return std::nullopt;
    const double low_share = objective().goal == Objective::Goal::kMaximize ? 0.95 : 0.05;
    return fmt::format(" (90% interval {} to {}); its chance of matching trial {}'s {} is {:.1f}%, below {:g}%",
                       number(forecast.quantile(low_share)), number(forecast.quantile(1 - low_share)), best.trial,
                       number(best.loss), 100 * chance, 100 * least_chance_);
  }

  [[nodiscard]] std::optional<std::string> misses_threshold(const Forecast& forecast, const TrialScore& best) const {
    const double bound = best.loss + ((1 - *threshold_) * std::abs(best.loss));
    if (forecast.quantile(0.5) < bound) return std::nullopt;
    return fmt::format(", no better than {}, the cutoff that threshold {:g} sets from trial {}'s {}", number(bound),
                       *threshold_, best.trial, number(best.loss));
  }

  double least_chance_;
  std::optional<std::int64_t> to_step_;
  std::optional<double> threshold_;
};

}  // namespace

SchedulerKind curve_kind() {
  return {
      .schema = {.name = "curve",
                 .help = "extrapolates each trial's curve, and stops it if it is unlikely to match the best",
                 .options = {max_step_option(), interval_option(), delay_option(),
                             number_option("chance", 0.05, 0.001, 0.5,
                                           "stop when the chance of matching the best result is below this"),
                             number_option(
                                 "threshold", {}, 0, 1,
                                 "in place of that, stop when the forecast is at most this share of the best result"),
                             whole_option("to_step", {}, 1,
                                          "the step to forecast, if not the last; no trial is ended there"),
                             goal_option()}},
      .make = construct<Extrapolation>};
}

}  // namespace trimtab::schedule
