#include "views/report_data.h"

#include <algorithm>
#include <array>

#include "core/ranking.h"
#include "core/runs.h"
#include "core/shell_words.h"
#include "core/text.h"
#include "views/charts.h"
#include "views/curves.h"
#include "views/log_piece.h"
#include "views/trial_query.h"

namespace trimtab {
namespace {

constexpr std::int64_t kReportedTrials = 3000;
constexpr std::int64_t kReportedFront = 500;
constexpr std::int64_t kTrialsWithCurves = 400;
constexpr std::int64_t kMetricsWithCurves = 12;
constexpr std::size_t kReportedPoints = 100;
constexpr std::int64_t kTrialsWithLogs = 200;
constexpr std::int64_t kReportedLogBytes = 4096;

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
  for (const char* key : {"command", "space", "rules", "objective", "constraints", "search", "scheduler", "resources"})
    shown.set(key, config[key]);
  Value& executors = shown.set("executor", Value::list());
  for (const Value& executor : config["executor"].items()) executors.push(Value::map({{"name", executor["name"]}}));
  return shown;
}

Value sampled_curves(ExperimentViews& views, const Value& metrics) {
  Value curves = Value::map();
  for (const std::string& metric : slice(metrics, 0, kMetricsWithCurves).strings()) curves.set(metric, Value::list());
  CurveCache cache;
  for (const Trial* trial : query_trials(views, {.sample = kTrialsWithCurves}).trials) {
    for (auto& [metric, list] : curves.as_map()) list.push(cache.curve(views, *trial, metric, kReportedPoints));
  }
  return curves;
}

}  // namespace

Value ReportData::sweep(ExperimentViews& views) {
  const Value config = to_value(views.spec());
  secrets_.add_those_of(views.spec());
  // The keys of `answers` are the API's paths.
  const Value answers = Value::map({{"", views.status()},
                                    {"/overview", overview_view(views)},
                                    {"/history", history_view(views)},
                                    {"/timeline", timeline_view(views)},
                                    {"/population", population_view(views)},
                                    {"/pareto", slice(pareto_view(views), 0, kReportedFront)},
                                    {"/config", shown_config(config)}});
  Value data = Value::map({{"answers", answers}, {"checkpoints", slice(views.checkpoints(), 0, kReportedTrials)}});
  data.set("curves", sampled_curves(views, answers["/overview"]["metrics"]));
  Value& importance = data.set("importance", Value::map());
  for (const Objective& objective : views.spec().objectives) {
    if (objective.metric.empty()) continue;
    const std::size_t index = objective_index(views.spec(), objective.metric);
    importance.set(objective.metric, importance_view(parameter_importance(views.experiment(), index)));
  }
  Value& trials = data.set("trials", Value::list());
  for (const Trial* trial : query_trials(views, {.sample = kReportedTrials, .sort = "rank"}).trials) {
    Value view = listed_trial(views, *trial);
    view.set("rank", trials.items().size());
    view.set("can_win", can_be_best(*trial, views.spec()));
    view.set("command", null_on_failure([&] { return views.best(*trial)["command"]; }));
    trials.push(std::move(view));
  }
  Value& logs = data.set("logs", Value::map());
  for (const Trial* trial : query_trials(views, {.sample = kTrialsWithLogs}).trials) {
    const Trial& run = shown_run(*trial, views.spec());
    const AttemptKey key{run.id, std::max<std::int64_t>(0, run.key().attempt)};
    const auto read_end = [&] { return read_log_piece(views.state_dir(), key, {.bytes = kReportedLogBytes}); };
    logs.set(std::to_string(trial->id), null_on_failure(read_end));
  }
  return data;
}

}  // namespace trimtab
