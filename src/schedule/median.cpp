#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "schedule/peer_policy.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

// The median stopping rule (Golovin et al. 2017): compares a trial's best value with its peers' running means.
class Median final : public PeerPolicy {
 public:
  Median(const Value& options, const ScheduleProblem& problem) : PeerPolicy("median", options, problem) {}

 private:
  [[nodiscard]] double statistic(const Curve::Report& report) const override { return report.mean; }

  [[nodiscard]] Decision compare(const TrialHistory& trial, const Peers& peers) const override {
    const double median = std::midpoint(peers.at((peers.size() - 1) / 2).loss, peers.at(peers.size() / 2).loss);
    const double best = trial.curve.last().best;
    if (!ranks_before(median, best)) return proceed(trial);
    return stop(trial, fmt::format("the trial's best {} is worse than {}, the median of the running means of {}",
                                   named(best), number(median), count_of(peers.size(), "other trial")));
  }
};

DecisionSteps steps_from_delay(const Value& options) {
  check_below_max_step("median", options, "delay");
  return {.first = std::max<std::int64_t>(options["delay"].as_int(), 1), .every = options["interval"].as_int()};
}

// Compares a trial's best value with the values that the finished trials had at the same step. Stopped trials are no
// peers, so the bar keeps rising.
class MedianOfFinished final : public BaseScheduler {
 public:
  MedianOfFinished(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("median", options, problem.objective, steps_from_delay(options)),
        min_peers_(options["min_peers"].maybe_int().value_or(1)),
        startup_trials_(std::max<std::int64_t>(options["startup_trials"].maybe_int().value_or(5), 1)),
        percentile_(options["percentile"].maybe_number().value_or(50)) {}

  void observe(const Observation& trial) override {
    Observation seen = trial;
    if (seen.status == Observation::Status::kSucceeded && !seen.losses.empty() && std::isnan(seen.losses.front()))
      seen.status = Observation::Status::kFailed;
    if (seen.status == Observation::Status::kSucceeded) {
      finished_.insert(seen.id);
    } else {
      finished_.erase(seen.id);
    }
    BaseScheduler::observe(seen);
  }

 private:
  [[nodiscard]] std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const override {
    const Curve::Report* report = trial.curve.reaching(step);
    return trial.succeeded() && report->step == step ? std::optional(report->loss) : std::nullopt;
  }

  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const Curve::Report& now = trial.curve.last();
    if (std::ssize(finished_) < startup_trials_ || now.step < own_steps().first) return proceed(trial);
    if (std::isnan(now.best)) return stop(trial, fmt::format("{} has always been NaN", objective().metric));
    const Ranking& peers = ranking_at(now.step);
    const std::int64_t numbers = peers.better_than(NAN);
    if (peers.size() < min_peers_ || numbers == 0) return proceed(trial);
    const double bar = bar_among(peers, numbers);
    if (std::isnan(bar) || now.best <= bar) return proceed(trial);
    return stop(trial,
                fmt::format("the trial's best {} is worse than {}, {} of {} at that step", named(now.best), number(bar),
                            percentile_ == 50 ? "the median" : "percentile " + format_number(percentile_),
                            count_of(numbers, "finished trial")));
  }

  // The loss at the percentile of the first `count` peers. It is computed on the values and in NumPy's order of
  // operations, since coarse metrics often tie with it.
  [[nodiscard]] double bar_among(const Ranking& peers, std::int64_t count) const {
    const bool maximizes = objective().goal == Objective::Goal::kMaximize;
    const auto rising = [&](std::int64_t index) {
      return objective().value_of(peers.at(maximizes ? count - 1 - index : index).loss);
    };
    const double place = static_cast<double>(count - 1) * ((maximizes ? 100 - percentile_ : percentile_) / 100);
    const auto below = static_cast<std::int64_t>(place);
    const double part = place - static_cast<double>(below);
    const double low = rising(below);
    const double high = rising(std::min(below + 1, count - 1));
    return objective().loss_of(part < 0.5 ? low + ((high - low) * part) : high - ((high - low) * (1 - part)));
  }

  std::int64_t min_peers_;
  std::int64_t startup_trials_;
  double percentile_;
  std::set<TrialId> finished_;
};

std::unique_ptr<Scheduler> make_median(const Value& options, const ScheduleProblem& problem) {
  if (options["against"] == "finished") return std::make_unique<MedianOfFinished>(options, problem);
  for (const char* name : {"startup_trials", "percentile"}) {
    if (!options[name].is_null())
      throw InputError(fmt::format("the option '{}' of the scheduler 'median' needs against: finished", name));
  }
  Value complete = options;
  complete.set("min_peers", options["min_peers"].maybe_int().value_or(3));
  return std::make_unique<Median>(complete, problem);
}

}  // namespace

SchedulerKind median_kind() {
  std::vector<OptionSchema> options = PeerPolicy::with_shared_options(
      {goal_option(),
       {.name = "against",
        .type = OptionSchema::Type::kText,
        .choices = {"means", "finished"},
        .help = "all other trials' running means, or the finished trials' values at the same step"},
       whole_option("startup_trials", {}, 0, "against finished trials: judge only once this many have finished"),
       number_option("percentile", {}, 0, 100,
                     "against finished trials: the best so many percent of them set the bar")},
      1);
  // The default depends on `against`.
  std::ranges::find(options, "min_peers", &OptionSchema::name)->fallback = {};
  return {.schema = {.name = "median",
                     .help = "stops a trial whose best value trails the median of the others",
                     .options = std::move(options)},
          .make = make_median};
}

}  // namespace trimtab::schedule
