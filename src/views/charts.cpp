#include "views/charts.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/ranking.h"
#include "views/trial_query.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostResults = 1000;
constexpr std::size_t kMostAttempts = 1500;
constexpr TrialId kMostMembers = 1000;

// Time that passes only while some attempt runs, so that the days between two runs take no room in a chart.
class BusyClock {
 public:
  using Span = std::pair<Millis, Millis>;

  explicit BusyClock(std::vector<Span> spans) {
    if (!std::ranges::is_sorted(spans, {}, &Span::first)) std::ranges::sort(spans);
    for (const auto& [from, to] : spans) {
      if (stretches_.empty() || from > stretches_.back().to) stretches_.push_back({from, to, at(from)});
      stretches_.back().to = std::max(stretches_.back().to, to);
    }
  }

  [[nodiscard]] Millis at(Millis moment) const {
    const auto next = std::ranges::upper_bound(stretches_, moment, {}, &Stretch::from);
    if (next == stretches_.begin()) return 0;
    const Stretch& last = *std::prev(next);
    return last.before + std::min(moment, last.to) - last.from;
  }

 private:
  struct Stretch {
    Millis from;
    Millis to;
    Millis before;  // the clock's reading at `from`
  };

  std::vector<Stretch> stretches_;
};

// A trial that may be the best, with its first objective as a loss.
struct TimedResult {
  const Trial* trial;
  double loss;
  Millis ended;
};

Value thinned_results(const std::vector<TimedResult>& results, const Experiment& experiment, const BusyClock& clock) {
  const Objective& objective = experiment.spec().objectives.front();
  const std::size_t stride = (results.size() + kMostResults - 1) / kMostResults;
  Value rows = Value::list();
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto& [trial, loss, ended] = results[index];
    if (index % stride != 0 && index + 1 != results.size()) continue;
    const auto interval = interval_of(*trial, experiment);
    rows.push(Value::map({{"trial", trial->id},
                          {"state", name_of(trial->state)},
                          {"time", in_seconds(ended)},
                          {"elapsed", in_seconds(clock.at(ended))},
                          {"value", objective.value_of(loss)},
                          {"interval", interval ? Value::list({interval->low, interval->high}) : Value()}}));
  }
  return rows;
}

// Spares most calls of ranks_before: only by winning a race does a higher loss beat an own trial that ran to its end.
bool is_plainly_worse(const TimedResult& result, const TimedResult& record) {
  return result.loss > record.loss && record.trial->state == TrialState::kSucceeded && !is_guide(*record.trial) &&
         !result.trial->standing;
}

std::vector<TimedResult> best_so_far(const std::vector<TimedResult>& results, const Spec& spec) {
  std::vector<TimedResult> records;
  for (const TimedResult& result : results) {
    if (!records.empty() && is_plainly_worse(result, records.back())) continue;
    if (records.empty() || ranks_before(*result.trial, *records.back().trial, spec)) records.push_back(result);
  }
  return records;
}

}  // namespace

Value history_view(const ExperimentViews& views) {
  const Spec& spec = views.spec();
  std::vector<TimedResult> results;
  std::vector<BusyClock::Span> spans;
  for (const Trial& trial : views.experiment().trials()) {
    if (!spec.lacks_objective() && may_win(trial, views.experiment()))
      results.push_back({&trial, first_loss(trial.result, spec), trial.since});
  }
  for (const Trial& run : views.experiment().runs()) {
    for (const Attempt& attempt : run.attempts)
      spans.emplace_back(attempt.started, attempt.end ? attempt.ended : INT64_MAX);
  }
  const BusyClock clock(std::move(spans));
  Value answer = Value::map({{"total", results.size()}});
  answer.set("results", thinned_results(results, views.experiment(), clock));
  answer.set("best_by_trial", thinned_results(best_so_far(results, spec), views.experiment(), clock));
  std::ranges::stable_sort(results, {}, &TimedResult::ended);
  answer.set("best_by_time", thinned_results(best_so_far(results, spec), views.experiment(), clock));
  return answer;
}

Value timeline_view(const ExperimentViews& views) {
  std::vector<std::pair<Millis, AttemptKey>> ends;
  for (const Trial& trial : views.experiment().runs()) {
    for (std::int64_t number = 0; number < std::ssize(trial.attempts); ++number) {
      const Attempt& attempt = trial.attempts[number];
      ends.push_back({attempt.end ? attempt.ended : INT64_MAX, {trial.id, number}});
    }
  }
  const std::size_t total = ends.size();
  const auto first = ends.end() - static_cast<std::ptrdiff_t>(std::min(total, kMostAttempts));
  std::ranges::nth_element(ends, first);
  ends.erase(ends.begin(), first);
  std::ranges::sort(ends, {}, [](const auto& end) { return end.second; });

  Value rows = Value::list();
  for (const auto& [ended, key] : ends) {
    const Trial& trial = views.experiment().trial(trial_of(key.trial));
    const Trial& run = views.experiment().run(key.trial);
    const Attempt& attempt = run.attempts[key.attempt];
    const std::optional<Millis> end = views.end_of(run, attempt);
    for (std::int64_t rank = 0; rank < attempt.size(); ++rank) {
      const auto& worker = attempt.worker(rank);
      rows.push(Value::map({{"trial", trial.id},
                            {"run", run_number(key.trial)},
                            {"attempt", key.attempt},
                            {"rank", rank},
                            {"host", worker.node.empty() ? worker.placement.host : worker.node},
                            {"gpus", Value::list_of(worker.placement.gpus)},
                            {"state", views.state_of(run, attempt)},
                            {"started", in_seconds(attempt.started)},
                            {"ended", end ? in_seconds(*end) : Value()},
                            {"trial_state", name_of(trial.state)},
                            {"trial_duration", in_seconds(views.duration(trial))}}));
    }
  }
  Value answer = Value::map({{"total", total}, {"shown", ends.size()}});
  answer.set("attempts", std::move(rows));
  return answer;
}

Value front_view(const ExperimentViews& views, const std::vector<std::string>& fields, std::int64_t offset,
                 std::int64_t limit) {
  const std::vector<const Trial*> front = pareto_front(views.experiment());
  Value page = Value::list();
  for (const Trial* trial : front | std::views::drop(offset) | std::views::take(limit))
    page.push(listed_trial(views, *trial, fields));
  return page;
}

Value population_view(const ExperimentViews& views) {
  const Experiment& experiment = views.experiment();
  std::set<TrialId> ids;
  for (TrialId id = std::max<TrialId>(0, experiment.next_id() - kMostMembers); id < experiment.next_id(); ++id)
    ids.insert(id);
  for (const Trial* trial = best_trial(experiment); trial != nullptr;) {
    ids.insert(trial->id);
    trial = trial->origin ? &experiment.trial(trial->origin->parent) : nullptr;
  }
  std::vector<std::int64_t> generations;
  generations.reserve(experiment.trials().size());
  for (const Trial& trial : experiment.trials())
    generations.push_back(trial.origin ? generations.at(trial.origin->parent) + 1 : 0);
  Value members = Value::list();
  for (const TrialId id : ids) {
    const Trial& trial = experiment.trial(id);
    Value member = stage_of(trial, trial.result.step);
    member.set("generation", generations.at(id));
    member.set("feasible", is_feasible(trial, views.spec()));
    member.set("state", name_of(trial.state));
    member.set("value", trial.result.value(views.spec().objectives.front()));
    members.push(std::move(member));
  }
  return members;
}

}  // namespace trimtab
