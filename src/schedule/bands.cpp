// Stops trials at bands of steps, by the rule that hosted sweeps call hyperband. It has no brackets, and never pauses.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "schedule/base_scheduler.h"
#include "schedule/registry.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

// Each band is the one before it times or over the factor, and only then rounded down.
DecisionSteps band_steps(const Value& options) {
  constexpr std::size_t kMostBands = 100;
  check_below_max_step("bands", options, "min_step");
  const double factor = options["reduction_factor"].as_number();
  const double limit = options["max_step"].maybe_number().value_or(1e15);
  const auto top = options["below"].maybe_number();
  const auto count = static_cast<std::size_t>(options["count"].maybe_int().value_or(kMostBands));
  const double least = options["min_step"].as_number();
  std::vector<std::int64_t> steps;
  double band = top ? *top / factor : least;
  for (std::size_t index = 0; index < std::min(count, kMostBands) && band >= least; ++index) {
    if (band < limit) steps.push_back(static_cast<std::int64_t>(band));
    band = top ? band / factor : band * factor;
  }
  if (steps.empty()) {
    throw InputError("scheduler 'bands' would never judge a trial, because it has no band; lower 'reduction_factor'");
  }
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
  return {.at = std::move(steps)};
}

class Bands final : public BaseScheduler {
 public:
  Bands(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("bands", options, problem.objective, band_steps(options)),
        share_(1 / options["reduction_factor"].as_number()),
        is_lenient_(options["lenient"].as_bool()) {}

 private:
  [[nodiscard]] std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const override {
    return trial.curve.reaching(step)->loss;
  }

  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto index = rung_reached(own_steps().at, trial.curve.last_step());
    if (!index) return proceed(trial);
    const std::int64_t band = own_steps().at[*index];
    const Curve::Report& report = *trial.curve.reaching(band);
    const Ranking& ranking = ranking_at(band);
    const auto place = static_cast<std::int64_t>(share_ * static_cast<double>(ranking.size()));
    const double loss = is_lenient_ && !std::isnan(report.loss) ? trial.curve.last().best : report.loss;
    const double threshold = ranking.at(std::isnan(loss) ? 0 : place).loss;
    if (!ranks_before(threshold, loss)) return proceed(trial);
    return decide_at(report.step, trial.id, Decision::Action::kStop,
                     fmt::format("{}{} is worse than {}, which ranks {} of {} at the band of step {}",
                                 is_lenient_ ? "the trial's best " : "", named(loss), number(threshold),
                                 ranking.better_than(threshold) + 1, count_of(ranking.size(), "trial"), band));
  }

  double share_;
  bool is_lenient_;
};

}  // namespace

SchedulerKind bands_kind() {
  return {.schema = {.name = "bands",
                     .help = "W&B's early_terminate: the best third and one more go on from steps 1, 3, 9...",
                     .options = {max_step_option(), min_step_option(),
                                 number_option("reduction_factor", 3, 1.001, 1e6, "one trial in this many goes on"),
                                 whole_option("below", {}, 1, "count the bands down from this step, which is none"),
                                 whole_option("count", {}, 1, "the most bands"),
                                 flag_option("lenient", "judge a trial by its best value so far")}},
          .make = construct<Bands>};
}

}  // namespace trimtab::schedule
