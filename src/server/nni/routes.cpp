#include "server/nni/routes.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "core/error.h"
#include "os/file.h"
#include "os/process.h"
#include "server/nni/steering.h"
#include "server/nni/views.h"
#include "views/log_piece.h"

namespace trimtab::server::nni {
namespace {

http::Response plain_text(std::string text) {
  return {.body = std::move(text), .content_type = "text/plain; charset=utf-8"};
}

const Trial& job_named(const ExperimentViews& views, const Call& call) try {
  return find_job(views, call.part("id"));
} catch (const InputError& error) {
  throw http::Refusal(404, error.what());
}

// The metrics of the jobs whose sequence ids are from `least` to `most`.
Value metrics_between(ExperimentViews& views, const Call& call, TrialId least, TrialId most) {
  const auto type = call.request.parameter("type");
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    if (trial->id < least || trial->id > most) continue;
    for (Value& record : metrics_of(views, *trial)) {
      if (!type || record["type"] == *type) all.push(std::move(record));
    }
  }
  return all;
}

Value latest_metrics(ExperimentViews& views, const Call& /*call*/) {
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    const Value::List records = metrics_of(views, *trial);
    const std::size_t kept =
        std::min<std::size_t>(records.size(), !records.empty() && records.back()["type"] == "FINAL" ? 2 : 1);
    for (const Value& record : std::span(records).last(kept)) all.push(record);
  }
  return all;
}

Value job_list(ExperimentViews& views, const Call& call) {
  const auto status = call.request.parameter("status");
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    if (!status || job_status_of(*trial) == *status) all.push(job_of(views, *trial));
  }
  return all;
}

Value statistics(ExperimentViews& views, const Call& /*call*/) {
  std::map<std::string_view, std::int64_t> counts;
  for (const Trial* trial : jobs_in(views)) ++counts[job_status_of(*trial)];
  Value all = Value::list();
  for (const auto& [status, count] : counts)
    all.push(Value::map({{"trialJobStatus", status}, {"trialJobNumber", count}}));
  return all;
}

// What the routes' handlers need of the server and its experiment. They share it, and so keep it alive.
class Api {
 public:
  Api(const WebServer& site, Catalog& catalog, ServedExperiment served)
      : web_server_(&site), catalog_(&catalog), served_(std::move(served)) {}

  [[nodiscard]] std::shared_ptr<ExperimentCache> experiment() const { return catalog_->follow(served_.state_dir); }

  // The request is made while the experiment is locked, and carried out after.
  std::vector<TrialId> change(const std::function<SteeringRequest(ExperimentViews&)>& make_request) const {
    const SteeringRequest request = make_request(experiment()->lock()->views);
    return steer(served_.state_dir, request, served_.outlasts_run);
  }

  [[nodiscard]] Value status(const ExperimentViews& views) const {
    return web_server_->options().access_policy.read_only && !views.is_running()
               ? Value::map({{"status", "VIEWED"}, {"errors", Value::list()}})
               : status_of(views);
  }

  // `webuiUrl` lacks the dashboard's token, which this API must not give away.
  [[nodiscard]] Value metadata() const {
    const auto followed = experiment();
    const ExperimentCache::Lock state = followed->lock();
    ExperimentViews& views = state->views;
    const Value profile = profile_of(views);
    const std::string& prefix = web_server_->options().prefix;
    return Value::map({{"id", profile["id"]},
                       {"port", web_server_->port()},
                       {"startTime", profile["startTime"]},
                       {"endTime", profile["endTime"].is_null() ? "N/A" : profile["endTime"]},
                       {"status", status(views)["status"]},
                       {"platform", platform_of(views.spec())},
                       {"experimentName", views.spec().name},
                       {"tag", Value::list()},
                       {"pid", os::own_pid()},
                       {"webuiUrl", Value::list({web_server_->base_url()})},
                       {"logDir", os::parent_path(served_.state_dir)},
                       {"prefixUrl", prefix.empty() ? Value() : prefix.substr(1)}});
  }

  // An attempt has one log, which holds both streams.
  [[nodiscard]] http::Response trial_file(const Call& call) const {
    const std::string& name = call.part("name");
    if (name != "stdout" && name != "stderr" && name != "trial.log")
      throw http::Refusal(404, "a trial has stdout, stderr and trial.log");
    const AttemptKey key = job_named(experiment()->lock()->views, call).key();
    if (key.attempt < 0) throw http::Refusal(404, "this trial has not run here");
    const LogRange whole{.offset = 0, .bytes = experiment()->lock()->views.spec().limits.log_bytes};
    return plain_text(read_log_piece(served_.state_dir, key, whole)["text"].as_string());
  }

 private:
  const WebServer* web_server_;
  Catalog* catalog_;
  ServedExperiment served_;
};

void add_readers(Router& router, const std::shared_ptr<const Api>& api) {
  const auto get = [&](std::string_view pattern, Value (*reader)(ExperimentViews&, const Call&)) {
    router.add("GET", pattern,
               [api, reader](const Call& call) { return reader(api->experiment()->lock()->views, call); });
  };
  router.add("GET", "/check-status", [api](const Call&) { return api->status(api->experiment()->lock()->views); });
  router.add("GET", "/experiment-metadata", [api](const Call&) { return api->metadata(); });
  router.add("GET", "/experiments-info", [api](const Call&) { return Value::list({api->metadata()}); });
  get("/experiment", [](ExperimentViews& views, const Call&) { return profile_of(views); });
  get("/experiment/imported-data", [](ExperimentViews& views, const Call&) { return imported_data(views); });
  get("/trial-jobs", job_list);
  get("/trial-jobs/{id}",
      [](ExperimentViews& views, const Call& call) { return job_of(views, job_named(views, call)); });
  get("/job-statistics", statistics);
  get("/export-data", [](ExperimentViews& views, const Call&) { return exported(views, false); });
  get("/metric-data",
      [](ExperimentViews& views, const Call& call) { return metrics_between(views, call, 0, INT64_MAX); });
  get("/metric-data/{id}", [](ExperimentViews& views, const Call& call) {
    const TrialId id = job_named(views, call).id;
    return metrics_between(views, call, id, id);
  });
  get("/metric-data-range/{min}/{max}", [](ExperimentViews& views, const Call& call) {
    const auto least = parse_integer(call.part("min"));
    const auto most = parse_integer(call.part("max"));
    if (!least || !most) throw InputError("the range is two sequence ids, as in /metric-data-range/0/9");
    return metrics_between(views, call, *least, *most);
  });
  get("/metric-data-latest", latest_metrics);
  router.add("GET", "/version", [](const Call&) { return plain_text("3.0+trimtab." TRIMTAB_VERSION); });
  router.add("GET", "/tensorboard-tasks", [](const Call&) { return Value::list(); });
  router.add("GET", "/trial-file/{id}/{name}", [api](const Call& call) { return api->trial_file(call); });
}

void add_writers(Router& router, const std::shared_ptr<const Api>& api) {
  router.add("PUT", "/experiment", [api](const Call& call) {
    // Release 2.10's client adds the new value under the field's name in v1.
    using Names = std::pair<std::string_view, std::string_view>;
    static const std::map<std::string, Names> kFields = {
        {"TRIAL_CONCURRENCY", {"trialConcurrency", "trialConcurrency"}},
        {"MAX_EXEC_DURATION", {"maxExperimentDuration", "maxExecDuration"}},
        {"MAX_TRIAL_NUM", {"maxTrialNumber", "maxTrialNum"}},
        {"SEARCH_SPACE", {"searchSpace", "searchSpace"}}};
    const auto field = kFields.find(call.request.parameter("update_type").value_or(""));
    if (field == kFields.end())
      throw InputError("update_type is TRIAL_CONCURRENCY, MAX_EXEC_DURATION, MAX_TRIAL_NUM or SEARCH_SPACE");
    const Names& names = field->second;
    const Value params = call.json().at("params");
    const Value& value = params.at(params.find(names.second) != nullptr ? names.second : names.first);
    api->change([&](ExperimentViews& views) { return update_request(views.spec(), names.first, value); });
    return plain_text("");
  });
  router.add("DELETE", "/experiment", [](const Call&) {
    kill(getpid(), SIGTERM);
    return plain_text("");
  });
  router.add("POST", "/trial-jobs", [api](const Call& call) {
    const std::vector<TrialId> added =
        api->change([&](ExperimentViews& views) { return customized_trial_request(views.experiment(), call.json()); });
    return Value::map({{"sequenceId", added.front()}});
  });
  router.add("DELETE", "/trial-jobs/{id}", [api](const Call& call) {
    api->change([&](ExperimentViews& views) { return CancelRequest{{job_named(views, call).id}}; });
    return plain_text("");
  });
  router.add("POST", "/experiment/import-data", [api](const Call& call) {
    api->change(
        [&](ExperimentViews& views) { return import_data_request(views.spec(), "the body", call.request.body); });
    return plain_text("");
  });
  router.add("POST", "/tensorboard", [](const Call&) -> Reply {
    throw InputError(
        "trimtab starts no TensorBoard: run `tensorboard --logdir` on the trials' folders, which logPath names");
  });
}

}  // namespace

void mount(WebServer& site, Catalog& catalog, const ServedExperiment& served) {
  const auto api = std::make_shared<const Api>(site, catalog, served);
  Router router;
  add_readers(router, api);
  add_writers(router, api);
  site.mount("/api/v1/nni", Access::kSameUser, std::move(router));
}

}  // namespace trimtab::server::nni
