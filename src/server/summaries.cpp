#include "server/summaries.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/ranking.h"
#include "os/clock.h"

namespace trimtab::server {
namespace {

constexpr std::size_t kMostResults = 1000;
constexpr std::size_t kMostAttempts = 1500;
constexpr TrialId kMostMembers = 1000;
constexpr TrialId kTrialsSearchedForMetrics = 200;

// Where a trial ends if nothing stops it: at the scheduler's last step, or else where most have.
std::optional<std::int64_t> full_step(const Experiment& experiment) {
  if (const Value& last = experiment.spec().scheduler.options["max_step"]; last.is_int()) return last.as_int();
  std::vector<std::int64_t> steps;
  for (const Trial& trial : experiment.trials()) {
    if (trial.state == TrialState::kSucceeded && !trial.attempts.empty()) steps.push_back(trial.result.step);
  }
  if (steps.empty()) return std::nullopt;
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

// The mean duration of the trials that ran from their start to their end.
std::optional<double> full_duration(const Experiment& experiment) {
  double trials = 0;
  Millis total = 0;
  for (const Trial& trial : experiment.trials()) {
    if (trial.state != TrialState::kSucceeded || trial.attempts.empty() || trial.origin) continue;
    ++trials;
    total += duration_of(trial);
  }
  return trials > 0 ? std::optional(static_cast<double>(total) / trials) : std::nullopt;
}

// A stopped trial would have gone on at its own pace. That pace includes its start-up, which would count once for
// each step, so the full trials' duration caps the estimate. One that a clone replaced saved nothing: the clone runs.
Value compute(const Experiment& experiment, std::optional<std::int64_t> last_step) {
  std::set<TrialId> replaced;
  for (const Trial& trial : experiment.trials()) {
    if (trial.origin) replaced.insert(trial.origin->replaces);
  }
  const std::optional<double> full = full_duration(experiment);
  Millis spent = 0;
  double saved = 0;
  std::int64_t stopped = 0;
  for (const Trial& trial : experiment.trials()) {
    const Millis duration = duration_of(trial);
    spent += duration;
    if (trial.state != TrialState::kStopped || trial.attempts.empty() || replaced.contains(trial.id)) continue;
    ++stopped;
    const auto took = static_cast<double>(duration);
    const auto done = static_cast<double>(trial.result.step - (trial.origin ? trial.origin->step : 0));
    const auto left = static_cast<double>(last_step.value_or(0) - trial.result.step);
    if (full && done > 0) saved += std::max(0.0, std::min(took * left / done, *full - took));
  }
  return Value::map({{"spent", in_seconds(spent)},
                     {"saved", full ? in_seconds(std::llround(saved)) : Value()},
                     {"stopped_early", stopped}});
}

// What is left of the trials' work, at the mean cost of those that have ended, shared among as many as run now.
std::optional<double> seconds_for_trials(const Experiment& experiment) {
  const auto& limit = experiment.spec().limits.trials;
  double ended = 0;
  double spent_on_ended = 0;
  for (const Trial& trial : experiment.trials()) {
    if (trial.is_live() || trial.attempts.empty()) continue;
    ++ended;
    spent_on_ended += in_seconds(duration_of(trial)).as_number();
  }
  if (!limit || ended == 0) return std::nullopt;
  const double mean = spent_on_ended / ended;
  double work = mean * static_cast<double>(std::max<std::int64_t>(0, *limit - experiment.budget_used()));
  for (const Trial& trial : experiment.trials()) {
    if (trial.is_live()) work += std::max(0.0, mean - in_seconds(duration_of(trial)).as_number());
  }
  return work / static_cast<double>(std::max<std::int64_t>(1, experiment.count(TrialState::kRunning)));
}

Value time_left(const Views& views) {
  if (!views.is_running()) return {};
  std::optional<double> left = seconds_for_trials(views.experiment());
  if (const auto& limit = views.spec().limits.time) {
    const double by_clock = in_seconds(std::max<Millis>(0, *limit - views.elapsed())).as_number();
    left = std::min(left.value_or(by_clock), by_clock);
  }
  return left;
}

Value hosts_in_use(const Views& views) {
  struct Use {
    std::set<TrialId> trials;
    std::set<std::string> gpus;
    Value node;
    Value trouble;
  };
  std::map<std::string, Use> uses;
  for (const Trial& trial : views.experiment().trials()) {
    const Attempt* attempt = trial.open_attempt();
    for (std::int64_t rank = 0; attempt != nullptr && rank < attempt->size(); ++rank) {
      const auto& worker = attempt->worker(rank);
      Use& use = uses[worker.placement.host];
      use.trials.insert(trial.id);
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

// The objectives first. The rest are those of the earliest and the latest trials.
Value metric_names(const Experiment& experiment) {
  std::vector<std::string> names;
  std::set<std::string_view> seen{""};
  for (const Objective& objective : experiment.spec().objectives) {
    if (seen.insert(objective.metric).second) names.push_back(objective.metric);
  }
  for (const Trial& trial : experiment.trials()) {
    if (std::min(trial.id, experiment.next_id() - trial.id) > kTrialsSearchedForMetrics) continue;
    for (const auto& [name, value] : trial.result.metrics.members()) {
      if (metric_number(value) && seen.insert(name).second) names.push_back(name);
    }
  }
  return Value::list_of(names);
}

// Time that passes only while some attempt runs, so that the days between two runs take no room in a chart.
class BusyClock {
 public:
  explicit BusyClock(const Experiment& experiment) {
    std::vector<std::pair<Millis, Millis>> spans;
    for (const Trial& trial : experiment.trials()) {
      for (const Attempt& attempt : trial.attempts)
        spans.emplace_back(attempt.started, attempt.end ? attempt.ended : INT64_MAX);
    }
    std::ranges::sort(spans);
    for (const auto& [from, to] : spans) {
      if (stretches_.empty() || from > stretches_.back().to) stretches_.push_back({from, to, at(from)});
      stretches_.back().to = std::max(stretches_.back().to, to);
    }
  }

  [[nodiscard]] Millis at(Millis moment) const {
    const auto next = std::ranges::upper_bound(stretches_, moment, {}, &Busy::from);
    if (next == stretches_.begin()) return 0;
    const Busy& last = *std::prev(next);
    return last.before + std::min(moment, last.to) - last.from;
  }

 private:
  struct Busy {
    Millis from;
    Millis to;
    Millis before;
  };

  std::vector<Busy> stretches_;
};

struct Outcome {
  const Trial* trial;
  double loss;
};

Value outcomes_to_value(const std::vector<Outcome>& outcomes, const Objective& objective, const BusyClock& clock) {
  const std::size_t stride = (outcomes.size() / kMostResults) + 1;
  Value rows = Value::list();
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const auto& [trial, loss] = outcomes[index];
    if (index % stride != 0 && index + 1 != outcomes.size()) continue;
    rows.push(Value::map({{"trial", trial->id},
                          {"state", name_of(trial->state)},
                          {"time", in_seconds(trial->since)},
                          {"elapsed", in_seconds(clock.at(trial->since))},
                          {"value", objective.value_of(loss)}}));
  }
  return rows;
}

std::vector<Outcome> records_among(const std::vector<Outcome>& outcomes) {
  std::vector<Outcome> records;
  for (const Outcome& outcome : outcomes) {
    if (records.empty() || ranks_before(outcome.loss, records.back().loss)) records.push_back(outcome);
  }
  return records;
}

}  // namespace

Value overview(const Views& views) {
  const Experiment& experiment = views.experiment();
  const auto last_step = full_step(experiment);
  return Value::map({{"trials_used", experiment.budget_used()},
                     {"clones", experiment.count(TrialSource::kClone)},
                     {"time_left", time_left(views)},
                     {"full_step", last_step},
                     {"compute", compute(experiment, last_step)},
                     {"hosts", hosts_in_use(views)},
                     {"metrics", metric_names(experiment)},
                     {"no_best_reason", best_trial(experiment) == nullptr ? Value(views.no_best_reason()) : Value()}});
}

Value history(const Views& views) {
  const Spec& spec = views.spec();
  const Objective& objective = spec.objectives.front();
  std::vector<Outcome> outcomes;
  for (const Trial& trial : views.experiment().trials()) {
    if (!spec.is_plain_step() && can_be_best(trial, spec)) outcomes.push_back({&trial, first_loss(trial.result, spec)});
  }
  const BusyClock clock(views.experiment());
  Value answer = Value::map({{"total", outcomes.size()}});
  answer.set("results", outcomes_to_value(outcomes, objective, clock));
  answer.set("best_by_trial", outcomes_to_value(records_among(outcomes), objective, clock));
  std::ranges::stable_sort(outcomes, {}, [](const Outcome& outcome) { return outcome.trial->since; });
  answer.set("best_by_time", outcomes_to_value(records_among(outcomes), objective, clock));
  return answer;
}

Value timeline(const Views& views) {
  std::vector<std::pair<Millis, AttemptKey>> starts;
  for (const Trial& trial : views.experiment().trials()) {
    for (std::int64_t number = 0; number < std::ssize(trial.attempts); ++number) {
      const Attempt& attempt = trial.attempts[number];
      starts.push_back({attempt.end ? attempt.ended : INT64_MAX, {trial.id, number}});
    }
  }
  const std::size_t total = starts.size();
  const auto first = starts.end() - static_cast<std::ptrdiff_t>(std::min(total, kMostAttempts));
  std::ranges::nth_element(starts, first);
  starts.erase(starts.begin(), first);
  std::ranges::sort(starts, {}, [](const auto& start) { return start.second; });

  Value rows = Value::list();
  for (const auto& [ended, key] : starts) {
    const Attempt& attempt = views.experiment().trial(key.trial).attempts[key.attempt];
    for (std::int64_t rank = 0; rank < attempt.size(); ++rank) {
      const auto& worker = attempt.worker(rank);
      rows.push(Value::map({{"trial", key.trial},
                            {"attempt", key.attempt},
                            {"rank", rank},
                            {"host", worker.node.empty() ? worker.placement.host : worker.node},
                            {"gpus", Value::list_of(worker.placement.gpus)},
                            {"state", attempt.end ? attempt.end->outcome : "running"},
                            {"started", in_seconds(attempt.started)},
                            {"ended", attempt.end ? in_seconds(attempt.ended) : Value()}}));
    }
  }
  Value answer = Value::map({{"total", total}, {"shown", starts.size()}});
  answer.set("attempts", std::move(rows));
  return answer;
}

Value population(const Views& views) {
  const Experiment& experiment = views.experiment();
  std::set<TrialId> ids;
  for (TrialId id = std::max<TrialId>(0, experiment.next_id() - kMostMembers); id < experiment.next_id(); ++id)
    ids.insert(id);
  for (const Trial* trial = best_trial(experiment); trial != nullptr;) {
    ids.insert(trial->id);
    trial = trial->origin ? &experiment.trial(trial->origin->parent) : nullptr;
  }
  Value members = Value::list();
  for (const TrialId id : ids) {
    const Trial& trial = experiment.trial(id);
    Value member = stage_of(trial, trial.result.step);
    member.set("state", name_of(trial.state));
    member.set("value", trial.result.value(views.spec().objectives.front()));
    members.push(std::move(member));
  }
  return members;
}

}  // namespace trimtab::server
