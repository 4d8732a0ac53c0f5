#include "views/report_data.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/ranking.h"
#include "core/runs.h"
#include "core/shell_words.h"
#include "core/text.h"
#include "views/charts.h"
#include "views/curves.h"
#include "views/log_piece.h"
#include "views/trial_files.h"
#include "views/trial_query.h"

namespace trimtab {
namespace {

constexpr std::int64_t kReportedTrials = 3000;
constexpr std::size_t kReportedFront = 3000;
// The longest list of trials that a page draws curves of, and the length of a page of a table.
constexpr std::int64_t kLongestView = 200;
constexpr std::int64_t kTablePage = 50;
constexpr std::int64_t kMetricsWithCurves = 12;
constexpr std::size_t kReportedPoints = 100;
constexpr std::size_t kFurtherRuns = 200;
constexpr std::int64_t kReportedLogBytes = 4096;
constexpr std::size_t kReportedFiles = 50;

// A forbidden log, or a command that its trial's parameters no longer fit, must not cost the whole report.
template <typename Read>
Value null_on_failure(const Read& read) try {
  return read();
} catch (const std::exception&) {
  return {};
}

// An executor's options are left out, since they may hold credentials, as a pod's template does.
Value shown_config(const Value& config) {
  Value shown;
  for (const char* key :
       {"command", "space", "rules", "objective", "constraints", "search", "scheduler", "repeat", "resources"})
    shown.set(key, config[key]);
  Value& executors = shown.set("executor", Value::list());
  for (const Value& executor : config["executor"].items()) executors.push(Value::map({{"name", executor["name"]}}));
  return shown;
}

// Each trial once, the best first.
std::vector<const Trial*> in_rank_order(std::vector<const Trial*> trials, const Spec& spec) {
  std::ranges::sort(trials, [&spec](const Trial* one, const Trial* other) { return ranks_before(*one, *other, spec); });
  trials.erase(std::ranges::unique(trials).begin(), trials.end());
  return trials;
}

// The trials that the pages show unless the reader filters them: the first `length` of each list.
std::vector<const Trial*> first_shown(const ExperimentViews& views, std::int64_t length) {
  using States = std::vector<std::string>;
  const TrialQuery lists[] = {{.sort = "rank", .limit = length},
                              {.sort = "-id", .limit = length},
                              {.filters = {"step>0"}, .sort = "rank", .limit = length},
                              {.filters = {"step>0"}, .sort = "-id", .limit = length},
                              {.filters = {"source=defaults"}, .limit = 1},
                              {.states = States{"running"}, .limit = kTablePage},
                              {.states = States{"running", "queued", "paused"}, .sort = "-state", .limit = kTablePage},
                              {.states = States{"failed", "timed_out"}, .sort = "-id", .limit = kTablePage}};
  std::vector<const Trial*> trials;
  for (const TrialQuery& list : lists) std::ranges::copy(query_trials(views, list).trials, std::back_inserter(trials));
  return in_rank_order(std::move(trials), views.spec());
}

// The run that stands for each trial, and as many of the best trials' other runs as there is room for.
RunList reported_runs(const std::vector<const Trial*>& trials, const Spec& spec) {
  RunList runs;
  std::size_t further = 0;
  for (const Trial* trial : trials) {
    const Trial& shown = shown_run(*trial, spec);
    for (const Trial& run : runs_of(*trial)) {
      if (&run == &shown || further++ < kFurtherRuns) runs.emplace_back(run);
    }
  }
  return runs;
}

Value curves_of(ExperimentViews& views, const RunList& runs, const Value& metrics) {
  Value curves = Value::map();
  for (const std::string& metric : slice(metrics, 0, kMetricsWithCurves).strings()) curves.set(metric, Value::list());
  CurveCache cache;
  for (const Trial& run : runs) {
    for (auto& [metric, list] : curves.as_map()) list.push(cache.curve(views, run, metric, kReportedPoints));
  }
  return curves;
}

// A sample of all trials, with those that the pages and the Pareto front name.
std::vector<const Trial*> reported_trials(const ExperimentViews& views, const std::vector<const Trial*>& with_curves) {
  std::vector<const Trial*> trials = pareto_front(views.experiment());
  trials.resize(std::min(trials.size(), kReportedFront));
  std::ranges::copy(with_curves, std::back_inserter(trials));
  std::ranges::copy(query_trials(views, {.sample = kReportedTrials}).trials, std::back_inserter(trials));
  return in_rank_order(std::move(trials), views.spec());
}

Value checkpoints_of(const ExperimentViews& views, const std::vector<const Trial*>& trials) {
  std::set<TrialId> ids;
  for (const Trial* trial : trials) ids.insert(trial->id);
  Value checkpoints = views.checkpoints();
  std::erase_if(checkpoints.as_list(), [&ids](const Value& one) { return !ids.contains(one["trial"].as_int()); });
  return checkpoints;
}

}  // namespace

Value ReportData::sweep(ExperimentViews& views) {
  const Value config = to_value(views.spec());
  secrets_.add_those_of(views.spec());
  // The keys of `answers` are the API's paths.
  const Value answers =
      Value::map({{"", views.status()},
                  {"/overview", overview_view(views)},
                  {"/history", history_view(views)},
                  {"/timeline", timeline_view(views)},
                  {"/population", population_view(views)},
                  {"/pareto", front_view(views, {"id", "state", "params", "value", "values", "feasible"})},
                  {"/config", shown_config(config)}});
  const std::vector<const Trial*> with_curves = first_shown(views, kLongestView);
  const std::vector<const Trial*> held = reported_trials(views, with_curves);
  Value data = Value::map({{"answers", answers}, {"checkpoints", checkpoints_of(views, held)}});
  data.set("curves", curves_of(views, reported_runs(with_curves, views.spec()), answers["/overview"]["metrics"]));
  Value& importance = data.set("importance", Value::map());
  for (const Objective& objective : views.spec().objectives) {
    if (objective.metric.empty()) continue;
    const std::size_t index = objective_index(views.spec(), objective.metric);
    importance.set(objective.metric, importance_view(parameter_importance(views.experiment(), index)));
  }
  Value& trials = data.set("trials", Value::list());
  for (const Trial* trial : held) {
    Value view = listed_trial(views, *trial);
    view.set("rank", trials.items().size());
    view.set("can_win", can_be_best(*trial, views.spec()));
    view.set("command", null_on_failure([&] { return views.best(*trial)["command"]; }));
    trials.push(std::move(view));
  }
  Value& runs = data.set("runs", Value::list());
  for (const Trial& run : reported_runs(first_shown(views, kTablePage), views.spec())) {
    const AttemptKey key{run.id, std::max<std::int64_t>(0, run.key().attempt)};
    const auto read_end = [&] { return read_log_piece(views.state_dir(), key, {.bytes = kReportedLogBytes}); };
    runs.push(Value::map({{"trial", trial_of(run.id)},
                          {"run", run_number(run.id)},
                          {"log", null_on_failure(read_end)},
                          {"files", files_view(views, run, kReportedFiles)}}));
  }
  return data;
}

}  // namespace trimtab
