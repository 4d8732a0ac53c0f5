#include <algorithm>
#include <map>
#include <set>

#include "core/ranking.h"
#include "engine/race_budget.h"
#include "os/clock.h"
#include "verdict/compute.h"
#include "views/charts.h"

namespace trimtab {
namespace {

constexpr TrialId kTrialsSearchedForMetrics = 200;

std::int64_t first_step(const Trial& trial) { return trial.origin ? trial.origin->step : 0; }

// Sums over all trials, in seconds. They come from one pass, since each pass over a large sweep takes milliseconds.
struct TrialTotals {
  struct TimedTrial {
    const Trial* trial;
    double seconds;
  };

  double spent = 0;
  std::vector<TimedTrial> live;
  std::int64_t descendants = 0;  // trials that continue another, as clones or as later stages
  double ended = 0;
  double spent_on_ended = 0;
  std::vector<std::int64_t> full_steps;  // of the trials that ran from their start to their end

  explicit TrialTotals(const ExperimentViews& views) {
    for (const Trial& trial : views.experiment().runs()) {
      const double seconds = in_seconds(views.duration(trial)).as_number();
      spent += seconds;
      if (trial.origin) ++descendants;
      if (trial.is_live()) live.push_back({&trial, seconds});
      if (trial.is_live() || trial.attempts.empty()) continue;
      ++ended;
      spent_on_ended += seconds;
      if (trial.state != TrialState::kSucceeded || trial.origin) continue;
      full_steps.push_back(trial.result.step);
    }
  }
};

// Where a trial ends if nothing stops it: at the scheduler's last step, or else where most have.
std::optional<std::int64_t> full_step(const Spec& spec, std::vector<std::int64_t> steps) {
  if (const Value& last = spec.scheduler.options["max_step"]; last.is_int()) return last.as_int();
  if (steps.empty()) return std::nullopt;
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

Value compute_spent_and_saved(const Experiment& experiment, const TrialTotals& totals) {
  verdict::ComputeTally tally(experiment.spec(), os::now_ms());
  for (const Trial& trial : experiment.trials()) tally.add(trial);
  const verdict::Compute compute = tally.total();
  return Value::map({{"spent", totals.spent},
                     {"saved", compute.saved},
                     {"stopped_early", compute.stopped_early},
                     {"skipped_runs", compute.skipped_runs}});
}

std::optional<std::int64_t> trials_planned(const Spec& spec) {
  const Value& population = spec.scheduler.options["population"];
  return population.is_int() ? std::min(population.as_int(), spec.limits.trials.value_or(INT64_MAX))
                             : spec.limits.trials;
}

// A population ends when its members reach the last step, however many clones that takes.
std::optional<double> seconds_for_population(const Experiment& experiment, const TrialTotals& totals,
                                             std::int64_t last_step) {
  std::int64_t done = 0;
  for (const Trial& trial : experiment.trials())
    done += std::max<std::int64_t>(0, trial.result.step - first_step(trial));
  std::int64_t left = 0;
  for (const auto& [trial, seconds] : totals.live) {
    left += std::max<std::int64_t>(0, last_step - std::max(trial->result.step, first_step(*trial)));
  }
  if (done == 0) return std::nullopt;
  return totals.spent * static_cast<double>(left) /
         static_cast<double>(done * std::max<std::int64_t>(1, experiment.count_runs(TrialState::kRunning)));
}

// What is left of the trials' work, at the mean cost of those that have ended, shared among as many as run now.
std::optional<double> seconds_for_trials(const Experiment& experiment, const TrialTotals& totals) {
  const Spec& spec = experiment.spec();
  if (const Value& last = spec.scheduler.options["max_step"]; spec.scheduler.options["population"].is_int()) {
    return last.is_int() ? seconds_for_population(experiment, totals, last.as_int()) : std::nullopt;
  }
  const auto runs = runs_to_come(experiment);
  if (!runs || totals.ended == 0) return std::nullopt;
  const double mean = totals.spent_on_ended / totals.ended;
  double work = mean * static_cast<double>(*runs);
  for (const auto& [trial, seconds] : totals.live) work += std::max(0.0, mean - seconds);
  return work / static_cast<double>(std::max<std::int64_t>(1, experiment.count_runs(TrialState::kRunning)));
}

Value time_left(const ExperimentViews& views, const TrialTotals& totals) {
  if (!views.is_running()) return {};
  std::optional<double> left = seconds_for_trials(views.experiment(), totals);
  if (const auto& limit = views.spec().limits.time) {
    const double by_clock = in_seconds(std::max<Millis>(0, *limit - views.elapsed())).as_number();
    left = std::min(left.value_or(by_clock), by_clock);
  }
  return left;
}

Value hosts_in_use(const ExperimentViews& views, const TrialTotals& totals) {
  struct HostUse {
    std::set<TrialId> trials;
    std::set<std::string> gpus;
    Value node;
    Value trouble;
  };
  std::map<std::string, HostUse> uses;
  for (const auto& [trial, seconds] : totals.live) {
    const Attempt* attempt = trial->open_attempt();
    if (attempt == nullptr || views.end_of(*trial, *attempt)) continue;
    for (std::int64_t rank = 0; rank < attempt->size(); ++rank) {
      const auto& worker = attempt->worker(rank);
      HostUse& use = uses[worker.placement.host];
      use.trials.insert(trial_of(trial->id));
      use.gpus.insert(worker.placement.gpus.begin(), worker.placement.gpus.end());
      if (!worker.node.empty()) use.node = worker.node;
    }
  }
  for (const auto& [host, trouble] : views.experiment().status().troubles) uses[host].trouble = trouble;
  Value hosts = Value::list();
  for (const auto& [host, use] : uses) {
    hosts.push(Value::map({{"host", host},
                           {"node", use.node},
                           {"trials", Value::list_of(use.trials)},
                           {"gpus", Value::list_of(use.gpus)},
                           {"trouble", use.trouble}}));
  }
  return hosts;
}

// The objectives, and then the metrics that the earliest and the latest trials reported.
Value metric_names(const Experiment& experiment) {
  std::vector<std::string> names;
  std::set<std::string_view> seen{""};
  for (const Objective& objective : experiment.spec().objectives) {
    if (seen.insert(objective.metric).second) names.push_back(objective.metric);
  }
  for (TrialId id = 0; id < experiment.next_id(); ++id) {
    if (std::min(id, experiment.next_id() - id) > kTrialsSearchedForMetrics) continue;
    for (const auto& [name, value] : experiment.trial(id).result.metrics.members()) {
      if (metric_number(value) && seen.insert(name).second) names.push_back(name);
    }
  }
  return Value::list_of(names);
}

}  // namespace

Value overview_view(const ExperimentViews& views) {
  const Experiment& experiment = views.experiment();
  const TrialTotals totals(views);
  const auto last_step = full_step(views.spec(), totals.full_steps);
  const bool has_best = std::ranges::any_of(experiment.trials(),
                                            [&views](const Trial& trial) { return can_be_best(trial, views.spec()); });
  return Value::map({{"trials_used", experiment.budget_used()},
                     {"trials_planned", trials_planned(views.spec())},
                     {"clones", experiment.count(TrialSource::kClone)},
                     {"descendants", totals.descendants},
                     {"time_left", time_left(views, totals)},
                     {"full_step", last_step},
                     {"compute", compute_spent_and_saved(experiment, totals)},
                     {"hosts", hosts_in_use(views, totals)},
                     {"metrics", metric_names(experiment)},
                     {"no_best_reason", has_best ? Value() : Value(views.no_best_reason())}});
}

}  // namespace trimtab
