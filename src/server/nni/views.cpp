#include "server/nni/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/reporting/nni_ids.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "core/python_json.h"
#include "core/runs.h"
#include "dialects/nni/space.h"
#include "engine/steering.h"
#include "os/file.h"

namespace trimtab::server::nni {
namespace {

bool is_imported_data(const Trial& trial) {
  return trial.source == TrialSource::kImported && trial.is_as_imported() && trial.imported->origin == kImportOrigin;
}

// A number if the objective is all there is, and else a dict with the objective as `default`.
Value reported_value(Value metrics, const Spec& spec) {
  const Value* objective = metrics.find(spec.objectives.front().metric);
  if (objective != nullptr && metrics.members().size() == 1)
    metrics = Value(*objective);
  else if (objective != nullptr)
    metrics.set("default", Value(*objective));
  // The journal holds numbers that are not finite as text.
  const auto restore = [](Value& value) {
    if (value == "NaN" || value == "Infinity" || value == "-Infinity") value = value.as_number();
  };
  restore(metrics);
  if (metrics.is_map()) std::ranges::for_each(metrics.as_map(), restore, &Member::value);
  return metrics;
}

Value metric_record(const ExperimentViews& views, const Trial& trial, Millis time, std::optional<std::size_t> sequence,
                    const Value& value) {
  return Value::map({{"timestamp", time},
                     {"trialJobId", job_id_of(views, trial)},
                     {"parameterId", std::to_string(trial.id)},
                     {"type", sequence ? "PERIODICAL" : "FINAL"},
                     {"sequence", sequence.value_or(0)},
                     {"data", to_json(to_python_json(value))}});
}

// The final metric of a trial that has succeeded. If it reported none, this is the value that the trial is ranked by.
Value final_record(ExperimentViews& views, const Trial& trial) {
  if (trial.result.final && trial.result.metrics.members().size() > 1) return metrics_of(views, trial).back();
  const Objective& objective = views.spec().objectives.front();
  Value metrics = trial.result.metrics;
  if (objective.take != Objective::Take::kLast) metrics.set(objective.metric, trial.result.value(objective));
  return metric_record(views, trial, trial.since, std::nullopt, reported_value(std::move(metrics), views.spec()));
}

Value algorithm_of(const Component& component, const Objective& objective) {
  static const std::map<std::string, std::string> kNames = {{"tpe", "TPE"},
                                                            {"random", "Random"},
                                                            {"anneal", "Anneal"},
                                                            {"grid", "GridSearch"},
                                                            {"evolution", "Evolution"},
                                                            {"smac", "SMAC"},
                                                            {"gp", "GP"},
                                                            {"metis", "Metis"},
                                                            {"generations", "PBT"},
                                                            {"brackets", "Hyperband"},
                                                            {"median", "Medianstop"},
                                                            {"curve", "Curvefitting"}};
  if (const Value* own = component.options.find("python")) {
    std::string name = own->as_string();
    std::ranges::replace(name, ':', '.');
    return Value::map({{"className", name}, {"classArgs", component.options["args"].members()}});
  }
  const auto known = kNames.find(component.name);
  const Value goal = objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize";
  return Value::map(
      {{"name", component.options["model"].is_true() ? "BOHB"
                : known != kNames.end()              ? known->second
                                                     : component.name},
       {"classArgs",
        Value::map({{"optimize_mode", component.options["goal"].is_null() ? goal : component.options["goal"]}})}});
}

Value written_duration(std::optional<Millis> duration) {
  if (!duration) return {};
  const std::int64_t seconds = (*duration + 999) / 1000;
  if (seconds % 60 != 0) return fmt::format("{}s", seconds);
  return seconds % 3600 == 0 ? fmt::format("{}h", seconds / 3600) : fmt::format("{}m", seconds / 60);
}

Value params_of(const Configuration& configuration) {
  const Spec& spec = configuration.spec;
  Value space = spec.search.options["space"].is_null() ? space_in_nni_form(spec.space) : spec.search.options["space"];
  space.erase(spec.search.options["budget"].string_or_empty());
  const std::vector<std::string>& words = spec.command.words;
  const bool is_script = words.size() == 3 && words[1] == "-c";
  Value params = Value::map(
      {{"experimentName", spec.name},
       {"searchSpace", std::move(space)},
       {"trialCommand", is_script ? words[2] : spec.command.line + join(words, " ")},
       {"trialCodeDirectory", os::absolute_path(spec.workdir.empty() ? "." : spec.workdir, configuration.folder)},
       {"trialConcurrency", spec.limits.concurrency},
       {"trialGpuNumber", spec.resources.gpus > 0 ? Value(std::max(std::llround(spec.resources.gpus), 1LL)) : Value()},
       {"maxExperimentDuration", written_duration(spec.limits.time)},
       {"maxTrialNumber", spec.limits.trials},
       {"maxTrialDuration", written_duration(spec.limits.trial_time)},
       {"tuner", algorithm_of(spec.search, spec.objectives.front())},
       {"assessor", spec.scheduler.name == "none" ? Value() : algorithm_of(spec.scheduler, spec.objectives.front())},
       {"trainingService", Value::map({{"platform", platform_of(spec)}})}});
  std::erase_if(params.as_map(), [](const Member& field) { return field.value.is_null(); });
  return params;
}

}  // namespace

std::string experiment_id_of(const ExperimentViews& views) {
  return nni_experiment_id(views.experiment().configuration().experiment_id);
}

Value status_of(const ExperimentViews& views) {
  const Experiment& experiment = views.experiment();
  const Limits& limits = views.spec().limits;
  const RunState state = experiment.status().state;
  const bool at_limit =
      (limits.trials && experiment.budget_used() >= *limits.trials) || (limits.time && views.elapsed() >= *limits.time);
  const char* status = "STOPPED";
  if (state == RunState::kCreated) status = "INITIALIZED";
  if (views.is_running()) status = at_limit ? "NO_MORE_TRIAL" : "RUNNING";
  if (state == RunState::kFinished) status = "DONE";
  if (state == RunState::kFailed) status = "ERROR";
  return Value::map(
      {{"status", status},
       {"errors", state == RunState::kFailed ? Value::list({experiment.status().reason}) : Value::list()}});
}

std::string platform_of(const Spec& spec) {
  const Component& first = spec.executors.front();
  if (std::ranges::count(spec.executors, first.name, &Component::name) < std::ssize(spec.executors)) return "hybrid";
  if (first.name != "kubernetes") return first.name == "ssh" ? "remote" : first.name;
  if (first.options["kind"] == "adaptdl") return "adl";
  return first.options["kind"] == "frameworkcontroller" ? "frameworkcontroller" : "kubeflow";
}

Value profile_of(ExperimentViews& views) {
  const Experiment& experiment = views.experiment();
  Millis start = 0;
  std::int64_t revision = -1;
  views.journal().for_each_configuration({0, views.revision()}, [&](const Event& event, std::int64_t /*at*/) {
    if (++revision == 0) start = event.time;
  });
  Value profile = Value::map({{"params", params_of(experiment.configuration())},
                              {"id", experiment_id_of(views)},
                              {"execDuration", views.elapsed() / 1000},
                              {"logDir", views.state_dir()},
                              {"startTime", start},
                              {"nextSequenceId", experiment.next_id()},
                              {"revision", revision}});
  if (experiment.status().state > RunState::kRunning) profile.set("endTime", experiment.status().updated);
  return profile;
}

std::vector<const Trial*> jobs_in(const ExperimentViews& views) {
  std::vector<const Trial*> jobs;
  for (const Trial& trial : views.experiment().trials()) {
    if (!is_imported_data(trial)) jobs.push_back(&trial);
  }
  return jobs;
}

std::string job_id_of(const ExperimentViews& views, const Trial& trial) {
  const std::string_view former = former_name(trial);
  return former.empty() || parse_integer(former)
             ? nni_trial_id(views.experiment().configuration().experiment_id, trial.id)
             : std::string(former);
}

const Trial& find_job(const ExperimentViews& views, std::string_view id) {
  for (const Trial* trial : jobs_in(views)) {
    if (job_id_of(views, *trial) == id || parse_integer(id) == trial->id) return *trial;
  }
  throw InputError(printable(fmt::format("there is no trial '{}'", id)));
}

std::string_view job_status_of(const Trial& trial) {
  switch (trial.state) {
    case TrialState::kQueued:
    case TrialState::kPaused: return "WAITING";
    case TrialState::kRunning: return trial.runs.empty() && trial.attempts.back().pid == 0 ? "WAITING" : "RUNNING";
    case TrialState::kSucceeded: return "SUCCEEDED";
    case TrialState::kStopped:
    case TrialState::kTimedOut: return "EARLY_STOPPED";
    case TrialState::kFailed: return "FAILED";
    case TrialState::kCanceled: break;
  }
  return "USER_CANCELED";
}

Value job_of(ExperimentViews& views, const Trial& trial) {
  const Trial& run = shown_run(trial, views.spec());
  const Value record =
      Value::map({{"parameter_id", trial.id},
                  {"parameter_source", trial.source == TrialSource::kManual ? "customized" : "algorithm"},
                  {"parameters", params_for_trial(views.spec().space, trial.params)},
                  {"parameter_index", 0}});
  Value job = Value::map({{"trialJobId", job_id_of(views, trial)},
                          {"sequenceId", trial.id},
                          {"status", job_status_of(trial)},
                          {"hyperParameters", Value::list({to_python_json(record)})},
                          {"startTime", run.attempts.empty() ? trial.created : run.attempts.front().started},
                          {"logPath", "file://localhost:" + layout::trial_dir(views.state_dir(), run.id)}});
  if (!trial.is_live()) job.set("endTime", trial.since);
  if (trial.state == TrialState::kSucceeded) job.set("finalMetricData", Value::list({final_record(views, trial)}));
  if (trial.state == TrialState::kFailed && !run.attempts.empty())
    job.set("stderrPath", "file://localhost:" + layout::log_file(views.state_dir(), run.key()));
  return job;
}

Value::List metrics_of(ExperimentViews& views, const Trial& trial) {
  Value::List records;
  std::optional<Value> final;
  views.journal().for_each_event_of(trial.id, {0, views.revision()}, [&](const Event& event) {
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr || report->metrics.members().empty() || !counts(*report, trial, views.spec())) return;
    const Value value = reported_value(report->metrics, views.spec());
    if (!report->final) records.push_back(metric_record(views, trial, event.time, records.size(), value));
    if (report->final && !final) final = metric_record(views, trial, event.time, std::nullopt, value);
  });
  if (final) {
    records.push_back(std::move(*final));
  } else if (trial.state == TrialState::kSucceeded && !trial.result.final) {
    records.push_back(final_record(views, trial));
  }
  return records;
}

Value exported(ExperimentViews& views, bool with_intermediate) {
  Value rows = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    if (trial->state != TrialState::kSucceeded) continue;
    Value row = Value::map({{"parameter", params_for_trial(views.spec().space, trial->params)},
                            {"value", parse_json(final_record(views, *trial)["data"].as_string())},
                            {"trialJobId", job_id_of(views, *trial)}});
    for (const Value& record : with_intermediate ? metrics_of(views, *trial) : Value::List()) {
      Value* list = row.find("intermediate");
      (list != nullptr ? *list : row.set("intermediate", {})).push(parse_json(record["data"].as_string()));
    }
    rows.push(std::move(row));
  }
  return rows;
}

// One text for each import, whose trials are known by their common time of creation.
Value imported_data(ExperimentViews& views) {
  std::map<Millis, Value> imports;
  for (const Trial& trial : views.experiment().trials()) {
    if (!is_imported_data(trial)) continue;
    imports[trial.created].push(Value::map({{"parameter", params_for_trial(views.spec().space, trial.params)},
                                            {"value", reported_value(trial.result.metrics, views.spec())}}));
  }
  Value texts = Value::list();
  for (const auto& [time, rows] : imports) texts.push(to_python_json(rows));
  return texts;
}

}  // namespace trimtab::server::nni
