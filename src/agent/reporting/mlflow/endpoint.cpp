#include "agent/reporting/mlflow/endpoint.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "agent/process/trial_setup.h"
#include "agent/reporting/mlflow/api.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"

namespace trimtab::agent {
namespace {

using mlflow::kExperimentId;
using mlflow::random_hex_id;

// A request's fields are in its body, or in its query.
Value fields_of(const http::Request& request) {
  if (!trim(request.body).empty()) return parse_json(request.body);
  Value fields = Value::map();
  for (const auto& [name, value] : request.query) fields.set(name, value);
  return fields;
}

http::Response mlflow_error(int status, const char* code, const std::string& message) {
  return {status, to_json(Value::map({{"error_code", code}, {"message", message}}))};
}

void keep_by_key(std::map<std::string, Value>& kept, const Value::List& items) {
  constexpr std::size_t kMostKept = 10'000;
  for (const Value& item : items) {
    const std::string& key = item.at("key").as_string();
    if (kept.size() < kMostKept || kept.contains(key)) kept[key] = item["value"].string_or_empty();
  }
}

Value listed_by_key(const std::map<std::string, Value>& kept) {
  Value items = Value::list();
  for (const auto& [key, value] : kept) items.push(Value::map({{"key", key}, {"value", value}}));
  return items;
}

// A report reserves a few names, so a metric with one of them gets a prefix.
std::string reported_name(const std::string& key) {
  return key == "step" || key == "checkpoint" || key.starts_with('_') ? "mlflow." + key : key;
}

}  // namespace

MlflowEndpoint::MlflowEndpoint(os::EventLoop& loop, AttemptKey key, const std::string& objective,
                               std::function<void()> on_report)
    : key_(key),
      objective_(objective),
      steps_(objective),
      on_report_(std::move(on_report)),
      report_timer_(loop),
      secret_(random_hex_id()),
      first_run_(random_hex_id()),
      models_(artifacts_uri("/models")),
      registry_(models_),
      server_(loop, http::Listener("127.0.0.1", 0),
              {.admit = [this](const http::Request& request) { return refusal(request); },
               .serve = [this](http::Server::ConnectionId id,
                               const http::Request& request) { server_.respond(id, serve(request)); }}) {
  runs_[first_run_].name = fmt::format("trial-{}", key.trial);
}

void MlflowEndpoint::prepare(Launch& launch, std::vector<std::string>& inherited) {
  const auto present = [&](const char* name) { return find_variable(launch, inherited, name); };
  // A proxy could not reach this port.
  const std::string direct = present("no_proxy").value_or(present("NO_PROXY").value_or(""));
  if (direct != "*") launch.env.push_back({"no_proxy", direct + (direct.empty() ? "" : ",") + "127.0.0.1"});
  launch.env.push_back({"MLFLOW_TRACKING_URI", fmt::format("http://127.0.0.1:{}/{}", server_.port(), secret_)});
  launch.env.push_back({"MLFLOW_RUN_ID", first_run_});
  launch.env.push_back({"MLFLOW_EXPERIMENT_ID", kExperimentId});
}

// The secret is not enough, since MLflow's client prints it into the trial's log. Root may be the trial's container.
std::optional<http::Response> MlflowEndpoint::refusal(const http::Request& request) const {
  if (request.caller == os::Caller::kStranger)
    return mlflow_error(403, "PERMISSION_DENIED", "this server answers only the user who runs the trial");
  if (!request.path.starts_with("/" + secret_ + "/"))
    return mlflow_error(403, "PERMISSION_DENIED", "use the whole of MLFLOW_TRACKING_URI");
  return std::nullopt;
}

http::Response MlflowEndpoint::serve(const http::Request& request) {
  const std::string root = "/" + secret_ + "/";
  constexpr std::string_view kApi = "api/2.0/mlflow/";
  const std::string path = request.path.substr(root.size());
  const std::string call = path.starts_with(kApi) ? path.substr(kApi.size()) : "";
  try {
    const Value body = fields_of(request);
    std::optional<Value> reply;
    const std::string group = call.substr(0, call.find('/'));
    const std::string action = call.substr(std::min(group.size() + 1, call.size()));
    if (group == "runs") {
      reply = serve_runs(action, body);
    } else if (call == "metrics/get-history") {
      reply = serve_runs("get-history", body);
    } else if (group == "logged-models") {
      reply = models_.serve(request.method, action.empty() ? std::vector<std::string>() : split(action, '/'), body);
    } else if (group == "registered-models") {
      reply = registry_.serve_models(request.method, action, body);
    } else if (group == "model-versions") {
      reply = registry_.serve_versions(action, body);
    } else if (call == "experiments/get" || call == "experiments/get-by-name") {
      if (body["experiment_name"].is_string()) experiment_name_ = body["experiment_name"].as_string();
      reply = Value::map({{"experiment", Value::map({{"experiment_id", kExperimentId},
                                                     {"name", experiment_name_},
                                                     {"artifact_location", artifacts_uri("")},
                                                     {"lifecycle_stage", "active"}})}});
    } else if (call == "experiments/create" || call == "experiments/set-experiment-tag") {
      reply = Value::map({{"experiment_id", kExperimentId}});
    }
    if (reply) return http::json_response(*reply);
    return mlflow_error(
        404, "ENDPOINT_NOT_FOUND",
        "trimtab serves only the part of MLflow's API for a trial's own runs and models, and not " + path);
  } catch (const mlflow::ApiError& error) {
    return mlflow_error(error.status(), error.code(), error.what());
  } catch (const FormatError& error) {
    return mlflow_error(400, "INVALID_PARAMETER_VALUE", error.what());
  } catch (const os::Error& error) {
    // Not a 500, which the client would try again for minutes.
    return mlflow_error(400, "BAD_REQUEST", error.what());
  }
}

std::optional<Value> MlflowEndpoint::serve_runs(const std::string& action, const Value& body) {
  if (action == "search") return std::nullopt;
  const Value& given_id = body["run_id"].is_string() ? body["run_id"] : body["run_uuid"];
  const std::string id = action == "create" ? random_hex_id() : given_id.as_string();
  if (action != "create" && !runs_.contains(id)) throw FormatError("this trial has no run " + id);
  Run& run = runs_[id];
  if (action == "create" || action == "update") {
    if (body["run_name"].is_string()) run.name = body["run_name"].as_string();
    if (body["status"].is_string()) run.status = body["status"].as_string();
    keep_by_key(run.tags, body["tags"].items());
  } else if (action == "log-batch") {
    keep_by_key(run.params, body["params"].items());
    keep_by_key(run.tags, body["tags"].items());
    log(id, body["metrics"].items());
  } else if (action == "log-metric") {
    log(id, {body});
  } else if (action == "log-parameter" || action == "set-tag") {
    keep_by_key(action == "set-tag" ? run.tags : run.params, {body});
  } else if (action == "get-history") {
    Value points = Value::list();
    if (const auto history = run.metrics.find(body.at("metric_key").as_string()); history != run.metrics.end()) {
      for (const Point& point : history->second) points.push(point_to_value(history->first, point));
    }
    return Value::map({{"metrics", std::move(points)}});
  } else if (action == "delete-tag") {
    run.tags.erase(body.at("key").as_string());
  } else if (action == "outputs") {
    for (const Value& model : body["models"].items()) run.logged_models.push_back(model);
  } else if (action != "get" && action != "log-inputs" && action != "log-model") {
    return std::nullopt;
  }
  if (action == "update") return Value::map({{"run_info", describe(id)["info"]}});
  return action == "create" || action == "get" ? Value::map({{"run", describe(id)}}) : Value::map();
}

// False for a point that the client only sends again, as it does to tie a run's metrics to a model that it logs.
bool MlflowEndpoint::remember(Run& run, const Value& metric) {
  constexpr std::size_t kMostPoints = 10'000;
  // The client writes 64-bit numbers as text, or as numbers.
  const auto whole = [&metric](std::string_view field) { return parse_integer(to_text(metric[field])).value_or(0); };
  const Point point{metric.at("value").as_number(), whole("timestamp"), whole("step")};
  const std::string& key = metric.at("key").as_string();
  if (run.metrics.size() >= kMostPoints && !run.metrics.contains(key)) return true;
  std::deque<Point>& history = run.metrics[key];
  const auto same = [&point](const Point& other) {
    return other.timestamp == point.timestamp && other.step == point.step && Value(other.value) == Value(point.value);
  };
  if (!metric["model_id"].string_or_empty().empty() && std::ranges::any_of(history, same)) return false;
  if (history.size() >= kMostPoints) history.pop_front();
  history.push_back(point);
  return true;
}

Value MlflowEndpoint::point_to_value(const std::string& key, const Point& point) {
  return Value::map({{"key", key}, {"value", point.value}, {"timestamp", point.timestamp}, {"step", point.step}});
}

void MlflowEndpoint::log(const std::string& run_id, const Value::List& metrics) {
  Run& run = runs_.at(run_id);
  const auto parent = run.tags.find("mlflow.parentRunId");
  const MlflowSteps::Source source{run_id, parent != run.tags.end() ? parent->second.as_string() : ""};
  std::string lines;
  std::int64_t named_step = 0;
  Value report = Value::map();
  const auto end_report = [&] {
    if (report.members().empty()) return;
    lines += steps_.lines_for(std::exchange(report, Value::map()), named_step, source);
  };
  for (const Value& metric : metrics) {
    if (!remember(run, metric)) continue;
    const std::string name = reported_name(metric.at("key").as_string());
    if (report.find(name) != nullptr) end_report();
    report.set(name, metric.at("value").as_number());
    if (name == objective_) named_step = parse_integer(to_text(metric["step"])).value_or(0);
  }
  end_report();
  if (lines.empty()) return;
  append_to_metrics(key_, lines);
  report_timer_.start(0, on_report_);
}

void MlflowEndpoint::finish() {
  if (const std::string lines = steps_.last_lines(); !lines.empty()) append_to_metrics(key_, lines);
}

Value MlflowEndpoint::describe(const std::string& run_id) {
  const Run& run = runs_.at(run_id);
  Value latest = Value::list();
  for (const auto& [key, history] : run.metrics) latest.push(point_to_value(key, history.back()));
  return Value::map(
      {{"info", Value::map({{"run_id", run_id},
                            {"run_uuid", run_id},
                            {"run_name", run.name},
                            {"experiment_id", kExperimentId},
                            {"status", run.status},
                            {"lifecycle_stage", "active"},
                            {"artifact_uri", artifacts_uri(run_id == first_run_ ? "" : "/runs/" + run_id)}})},
       {"data", Value::map({{"metrics", std::move(latest)},
                            {"params", listed_by_key(run.params)},
                            {"tags", listed_by_key(run.tags)}})},
       {"outputs", Value::map({{"model_outputs", run.logged_models}})}});
}

std::string MlflowEndpoint::artifacts_uri(const std::string& within) const {
  std::string uri = "file://";
  for (const char character : layout::trial_dir(os::current_directory(), key_.trial) + "/artifacts" + within) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("/._-").find(character) != std::string_view::npos;
    uri += is_plain ? std::string(1, character) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace trimtab::agent
