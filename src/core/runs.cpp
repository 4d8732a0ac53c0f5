#include "core/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

namespace trimtab {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::int64_t round_of(const Trial& run) { return run.role ? run.role->round : 0; }

RunList search_runs(const Trial& trial) {
  RunList runs = runs_of(trial);
  std::erase_if(runs, [](const Trial& run) { return round_of(run) > 0; });
  return runs;
}

// The run that keeps the trial from being complete, or null. A live run goes before one that ended badly.
const Trial* blocking_run(const Trial& trial, const Spec& spec) {
  using enum TrialState;
  const RunList runs = search_runs(trial);
  for (const TrialState state : {kRunning, kQueued, kPaused, kFailed, kTimedOut, kCanceled, kStopped}) {
    for (const Trial& run : runs) {
      if (run.state == state && (state != kTimedOut || !run_has_result(run, spec))) return &run;
    }
  }
  return nullptr;
}

// The mean of a quantity over the runs. Nullopt unless every run has it.
template <typename Quantity>
std::optional<double> mean_over(const RunList& runs, const Quantity& quantity) {
  std::vector<double> values;
  for (const Trial& run : runs) {
    const std::optional<double> value = quantity(run.result);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return mean_of(values);
}

// The shown run's metrics, with each number replaced by its mean over the runs that have it.
Value mean_metrics(const RunList& runs, const Trial& shown) {
  std::map<std::string_view, std::vector<double>> numbers;
  for (const Trial& run : runs) {
    for (const auto& [name, value] : run.result.metrics.members()) {
      if (const auto number = metric_number(value)) numbers[name].push_back(*number);
    }
  }
  Value metrics = shown.result.metrics.members();
  for (auto& [name, value] : metrics.as_map()) {
    const auto own = metric_number(value);
    if (own && mean_of(numbers[name]) != *own) value = mean_of(numbers[name]);
  }
  return metrics;
}

// The median of the runs, of which there must be one, or the worse of the two middle ones.
const Trial& median_run(RunList runs, const Spec& spec) {
  const auto prefer = [&runs](const auto& is_preferred) {
    if (std::ranges::any_of(runs, is_preferred)) std::erase_if(runs, std::not_fn(is_preferred));
  };
  prefer([](const Trial& run) { return !run.attempts.empty() && !run.files_released; });
  prefer([](const Trial& run) { return !run.checkpoints.empty(); });
  const Objective& objective = spec.objectives.front();
  const auto loss = [&objective](const Trial& run) {
    return objective.loss_of(run.result.value(objective).value_or(kMissing));
  };
  std::ranges::stable_sort(
      runs, [&loss](const Trial& one, const Trial& other) { return ranks_before(loss(one), loss(other)); });
  return runs[runs.size() / 2];
}

Result pooled_result(const Trial& trial, const Spec& spec) {
  const RunList finished = finished_runs(trial, spec);
  if (finished.empty()) return {};
  const Trial& shown = median_run(finished, spec);
  const RunList counted = counted_runs(trial, spec);
  Result pooled{.step = shown.result.step, .metrics = mean_metrics(counted, shown), .final = shown.result.final};
  const auto set = [&pooled](const std::string& metric, std::optional<double> mean) {
    mean ? void(pooled.metrics.set(metric, *mean)) : pooled.metrics.erase(metric);
  };
  for (const Constraint& constraint : spec.constraints) {
    set(constraint.metric,
        mean_over(finished, [&](const Result& result) { return result.value(constraint, spec.objectives.front()); }));
  }
  for (const Objective& objective : spec.objectives) {
    set(objective.metric, mean_over(counted, [&](const Result& result) { return result.value(objective); }));
    if (const auto step = shown.result.step_of(objective.metric))
      pooled.series.push_back({.metric = objective.metric, .step = *step});
  }
  return pooled;
}

std::pair<TrialState, std::string> pooled_state(const Trial& trial, const Spec& spec) {
  const RunList finished = finished_runs(trial, spec);
  const bool was_raced = std::ranges::any_of(finished, [](const Trial& run) { return round_of(run) > 0; });
  const Trial* blocking = blocking_run(trial, spec);
  if (blocking != nullptr && (!was_raced || blocking->state != TrialState::kStopped || lacks_runs(trial, spec))) {
    const std::string which = trial.runs.size() > 1 ? fmt::format("run {}: ", run_number(blocking->id)) : "";
    return {blocking->state, which + blocking->reason};
  }
  const std::string decided = trial.standing ? trial.standing->reason : "";
  if (lacks_runs(trial, spec)) {
    if (trial.standing && trial.standing->skips_runs) return {TrialState::kStopped, decided};
    return {TrialState::kQueued,
            fmt::format("{} of its {} runs have ended", finished.size(), spec.repeat.values.size())};
  }
  const auto late = std::ranges::find(finished, TrialState::kTimedOut, [](const Trial& run) { return run.state; });
  if (late != finished.end())
    return {TrialState::kTimedOut, fmt::format("run {}: {}", run_number(late->get().id), late->get().reason)};
  if (!decided.empty() && !trial.standing->skips_runs) return {TrialState::kSucceeded, decided};
  if (finished.size() <= 1) return {TrialState::kSucceeded, trial.runs.front().reason};
  return {TrialState::kSucceeded, fmt::format("the mean of {} runs", finished.size())};
}

}  // namespace

RunList runs_of(const Trial& trial) {
  return trial.runs.empty() ? RunList{trial} : RunList(trial.runs.begin(), trial.runs.end());
}

const Trial* find_run(const Trial& trial, TrialId id) {
  if (trial.runs.empty()) return id == trial.id ? &trial : nullptr;
  const auto found =
      std::find_if(trial.runs.rbegin(), trial.runs.rend(), [id](const Trial& run) { return run.id == id; });
  return found == trial.runs.rend() ? nullptr : &*found;
}

Params params_of_run(const Trial& run) {
  if (!run.role) return run.params;
  Params params = run.params;
  for (const auto& [name, value] : run.role->params.members()) params.set(name, value);
  return params;
}

bool run_has_result(const Trial& run, const Spec& spec) {
  return run.is_concluded() || (run.state == TrialState::kTimedOut && run.result.value(spec.objectives.front()));
}

RunList finished_runs(const Trial& trial, const Spec& spec) {
  RunList runs = runs_of(trial);
  std::set<std::int64_t> unfinished;
  for (const Trial& run : runs) {
    // A race's run that was cut short would be compared with whole ones, unless the search's run was cut short too.
    const bool is_short = run.state != TrialState::kSucceeded && run.state != runs.front().get().state;
    if (round_of(run) > 0 && (is_short || !run_has_result(run, spec))) unfinished.insert(round_of(run));
  }
  std::erase_if(runs,
                [&](const Trial& run) { return !run_has_result(run, spec) || unfinished.contains(round_of(run)); });
  if (runs.size() > 1 && round_of(runs.back()) > 0 && runs.front().get().state == TrialState::kStopped)
    runs.erase(runs.begin());
  return runs;
}

RunList counted_runs(const Trial& trial, const Spec& spec) {
  RunList runs = finished_runs(trial, spec);
  if (!trial.standing || !trial.standing->win) return runs;
  const auto has_chosen = [first = trial.standing->win->first_round](const Trial& run) {
    return round_of(run) < first;
  };
  if (!std::ranges::all_of(runs, has_chosen)) std::erase_if(runs, has_chosen);
  return runs;
}

std::vector<double> measurements(const RunList& runs, const Objective& objective) {
  std::vector<double> values;
  std::map<std::int64_t, std::vector<double>> by_round;
  for (const Trial& run : runs)
    by_round[round_of(run)].push_back(values.emplace_back(run.result.value(objective).value_or(kMissing)));
  if (std::ranges::none_of(by_round, [](const auto& round) { return round.first > 0 && round.second.size() > 1; }))
    return values;
  values.clear();
  for (const auto& [round, of_round] : by_round) values.push_back(mean_of(of_round));
  return values;
}

const Trial& shown_run(const Trial& trial, const Spec& spec) {
  if (trial.runs.empty()) return trial;  // NOLINT(bugprone-return-const-ref-from-parameter): as are its runs, below
  RunList runs = finished_runs(trial, spec);
  const Trial* blocking = blocking_run(trial, spec);
  if (blocking != nullptr && (runs.empty() || !run_has_result(*blocking, spec))) return *blocking;
  return runs.empty() ? trial.runs.front() : median_run(std::move(runs), spec);
}

bool lacks_runs(const Trial& trial, const Spec& spec) {
  if (!spec.repeat.is_list() || trial.runs.empty() || trial.imported || trial.source == TrialSource::kImported)
    return false;
  const auto is_done = [&spec](const Trial& run) {
    return round_of(run) == 0 && run.state != TrialState::kStopped && run_has_result(run, spec);
  };
  return std::ranges::count_if(trial.runs, is_done) < std::ssize(spec.repeat.values);
}

Trial with_first_run(Trial first) {
  Trial trial{.id = first.id,
              .source = first.source,
              .params = first.params,
              .imported = first.imported,
              .comparable = first.comparable,
              .state = first.state,
              .created = first.created};
  trial.runs.push_back(std::move(first));
  return trial;
}

void pool_runs(Trial& trial, const Spec& spec) {
  if (trial.runs.empty()) return;
  trial.standing = trial.runs.front().standing;
  if (const Trial& first = trial.runs.front(); !first.offer.is_null()) {
    trial.params = first.params;
    trial.offer = first.offer;
    trial.ranges = first.ranges;
  }
  std::tie(trial.state, trial.reason) = pooled_state(trial, spec);
  trial.result = pooled_result(trial, spec);
  const bool is_predicted = trial.state == TrialState::kStopped && trial.standing && !trial.standing->expected.empty();
  trial.predicted_loss = is_predicted ? std::optional(trial.standing->expected.front())
                         : spec.repeat.is_list() || trial.state != TrialState::kStopped
                             ? std::nullopt
                             : trial.runs.front().predicted_loss;
  trial.since = trial.created;
  trial.remarks.clear();
  for (const Trial& run : trial.runs) {
    if (round_of(run) == 0) trial.since = std::max(trial.since, run.since);
    const auto add = [&](const std::string& text) {
      trial.remarks.push_back(fmt::format("run {}: {}", run_number(run.id), text));
    };
    std::ranges::for_each(run.remarks, add);
    if (round_of(run) > 0 && run.has_failed()) add(fmt::format("{} in the race: {}", name_of(run.state), run.reason));
  }
}

std::optional<ValueInterval> interval_of(const Trial& trial, const Spec& spec) {
  constexpr double kUpperQuantile = 0.95;
  const Objective& objective = spec.objectives.front();
  const auto mean = trial.result.value(objective);
  if (trial.runs.empty() || !mean || !std::isfinite(*mean) || lacks_runs(trial, spec)) return std::nullopt;
  std::vector<double> values = measurements(counted_runs(trial, spec), objective);
  // Rounds that only repeat the search's results add nothing to what the list has shown.
  if (spec.repeat.is_list() && !(trial.standing && trial.standing->win) && Scatter::of(values).squares == 0)
    values = measurements(search_runs(trial), objective);
  Scatter scatter = Scatter::of(values);
  if (trial.standing && trial.standing->win) scatter += trial.standing->win->noise;
  if (scatter.degrees == 0) return std::nullopt;
  const double reach = student_t_quantile(kUpperQuantile, scatter.degrees) *
                       std::sqrt(scatter.variance() / static_cast<double>(values.size()));
  return ValueInterval{*mean - reach, *mean + reach};
}

}  // namespace trimtab
