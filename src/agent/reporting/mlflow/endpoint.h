#pragma once
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/reporting/mlflow/models.h"
#include "agent/reporting/mlflow/registry.h"
#include "agent/reporting/mlflow/steps.h"
#include "agent/reporting/protocol.h"
#include "http/server.h"

namespace trimtab::agent {

// The part of MLflow's tracking API that a training script uses, for one attempt. Metrics become lines of the
// attempt's metrics file, like any other report; the client writes artifacts into the trial's folder by itself.
// Parameters, tags and the records of models are kept only for the script to read back.
class MlflowEndpoint final : public ReportingProtocol {
 public:
  // `on_report` is called from the loop after additions to the file, and may destroy the endpoint. Throws os::Error.
  MlflowEndpoint(os::EventLoop& loop, AttemptKey key, const std::string& objective, std::function<void()> on_report);

  void prepare(Launch& launch, std::vector<std::string>& inherited) override;
  void finish() override;

 private:
  struct Point {
    double value = 0;
    std::int64_t timestamp = 0;
    std::int64_t step = 0;
  };

  struct Run {
    std::string status = "RUNNING";
    std::string name;
    std::map<std::string, std::deque<Point>> metrics;  // the latest points of each
    std::map<std::string, Value> params;
    std::map<std::string, Value> tags;
    Value::List logged_models;  // each {model_id, step}
  };

  [[nodiscard]] std::optional<http::Response> refusal(const http::Request& request) const;
  http::Response serve(const http::Request& request);
  std::optional<Value> serve_runs(const std::string& action, const Value& body);
  static bool remember(Run& run, const Value& metric);
  static Value point_to_value(const std::string& key, const Point& point);
  void log(const std::string& run_id, const Value::List& metrics);
  [[nodiscard]] Value describe(const std::string& run_id);
  [[nodiscard]] std::string artifacts_uri(const std::string& within) const;

  AttemptKey key_;
  std::string objective_;
  MlflowSteps steps_;
  std::function<void()> on_report_;
  os::Timer report_timer_;
  std::string secret_;  // in every address, since the machine's other users can reach the port
  std::string first_run_;
  std::string experiment_name_ = "Default";
  std::map<std::string, Run> runs_;
  mlflow::LoggedModels models_;
  mlflow::ModelRegistry registry_;
  http::Server server_;
};

}  // namespace trimtab::agent
