#include "server/nni/routes.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "core/error.h"
#include "core/json.h"
#include "os/file.h"
#include "os/process.h"
#include "server/logs.h"
#include "server/nni/steering.h"
#include "server/nni/views.h"
#include "session/requests.h"

namespace trimtab::server::nni {
namespace {

constexpr int kNotFound = 404;

http::Response plain_text(std::string text) {
  return {.body = std::move(text), .content_type = "text/plain; charset=utf-8"};
}

const Trial& job_named(const Views& views, const Call& call) try {
  return find_job(views, call.part("id"));
} catch (const InputError& error) {
  throw http::Refusal(kNotFound, error.what());
}

Value metrics_where(Views& views, const Call& call, const std::function<bool(const Trial&)>& is_wanted) {
  const auto type = call.request.parameter("type");
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    if (!is_wanted(*trial)) continue;
    for (Value& record : metrics_of(views, *trial)) {
      if (!type || record["type"] == *type) all.push(std::move(record));
    }
  }
  return all;
}

Value latest_metrics(Views& views, const Call& /*call*/) {
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    const Value::List records = metrics_of(views, *trial);
    const std::size_t kept =
        std::min<std::size_t>(records.size(), !records.empty() && records.back()["type"] == "FINAL" ? 2 : 1);
    for (const Value& record : std::span(records).last(kept)) all.push(record);
  }
  return all;
}

Value job_list(Views& views, const Call& call) {
  const auto status = call.request.parameter("status");
  Value all = Value::list();
  for (const Trial* trial : jobs_in(views)) {
    if (!status || job_status_of(*trial) == *status) all.push(job_of(views, *trial));
  }
  return all;
}

Value statistics(Views& views, const Call& /*call*/) {
  std::map<std::string_view, std::int64_t> counts;
  for (const Trial* trial : jobs_in(views)) ++counts[job_status_of(*trial)];
  Value all = Value::list();
  for (const auto& [status, count] : counts)
    all.push(Value::map({{"trialJobStatus", status}, {"trialJobNumber", count}}));
  return all;
}

// The handlers share it, and the router keeps it alive.
class Api {
 public:
  Api(const Site& site, Catalog& catalog, Served served)
      : site_(&site), catalog_(&catalog), served_(std::move(served)) {}

  Value read(const std::function<Value(Views&)>& reader) const {
    return catalog_->follow(served_.state_dir)->read([&reader](Followed::State& state) { return reader(state.views); });
  }

  // The request is made while the experiment is held for reading, and carried out after.
  Value change(const std::function<Value(Views&)>& make_request) const {
    return steer(served_.state_dir, read(make_request), served_.outlasts_run);
  }

  [[nodiscard]] Value status(const Views& views) const {
    return site_->options().gate.read_only && !views.is_running()
               ? Value::map({{"status", "VIEWED"}, {"errors", Value::list()}})
               : status_of(views);
  }

  // The page's own address has a token, which is not for those who can ask here.
  [[nodiscard]] Value metadata(Views& views) const {
    const Value profile = profile_of(views);
    const std::string& prefix = site_->options().prefix;
    return Value::map({{"id", profile["id"]},
                       {"port", site_->port()},
                       {"startTime", profile["startTime"]},
                       {"endTime", profile["endTime"].is_null() ? "N/A" : profile["endTime"]},
                       {"status", status(views)["status"]},
                       {"platform", platform_of(views.spec())},
                       {"experimentName", views.spec().name},
                       {"tag", Value::list()},
                       {"pid", os::own_pid()},
                       {"webuiUrl", Value::list({site_->base_url()})},
                       {"logDir", os::parent_path(served_.state_dir)},
                       {"prefixUrl", prefix.empty() ? Value() : prefix.substr(1)}});
  }

  // An attempt has one log, which holds both streams.
  [[nodiscard]] http::Response trial_file(const Call& call) const {
    const std::string& name = call.part("name");
    if (name != "stdout" && name != "stderr" && name != "trial.log")
      throw http::Refusal(kNotFound, "a trial has stdout, stderr and trial.log");
    const Value found = read([&call](Views& views) {
      const AttemptKey key = job_named(views, call).key();
      return Value::list({key.trial, key.attempt, views.spec().limits.log_bytes});
    });
    const Value::List& numbers = found.as_list();
    if (numbers[1].as_int() < 0) throw http::Refusal(kNotFound, "this trial has not run here");
    return plain_text(read_log(served_.state_dir, {numbers[0].as_int(), numbers[1].as_int()},
                               {.offset = 0, .bytes = numbers[2].as_int()})["text"]
                          .as_string());
  }

 private:
  const Site* site_;
  Catalog* catalog_;
  Served served_;
};

void add_readers(Router& router, const std::shared_ptr<const Api>& api) {
  const auto get = [&](std::string_view pattern, std::function<Value(Views&, const Call&)> reader) {
    router.add("GET", pattern, [api, reader = std::move(reader)](const Call& call) -> Reply {
      return api->read([&](Views& views) { return reader(views, call); });
    });
  };
  get("/check-status", [api](Views& views, const Call&) { return api->status(views); });
  get("/experiment", [](Views& views, const Call&) { return profile_of(views); });
  get("/experiment/imported-data", [](Views& views, const Call&) { return imported_data(views); });
  get("/experiment-metadata", [api](Views& views, const Call&) { return api->metadata(views); });
  get("/experiments-info", [api](Views& views, const Call&) { return Value::list({api->metadata(views)}); });
  get("/trial-jobs", job_list);
  get("/trial-jobs/{id}", [](Views& views, const Call& call) { return job_of(views, job_named(views, call)); });
  get("/job-statistics", statistics);
  get("/export-data", [](Views& views, const Call&) { return exported(views, false); });
  get("/metric-data",
      [](Views& views, const Call& call) { return metrics_where(views, call, [](const Trial&) { return true; }); });
  get("/metric-data/{id}", [](Views& views, const Call& call) {
    return metrics_where(views, call, [id = job_named(views, call).id](const Trial& trial) { return trial.id == id; });
  });
  get("/metric-data-range/{min}/{max}", [](Views& views, const Call& call) {
    const auto least = parse_integer(call.part("min"));
    const auto most = parse_integer(call.part("max"));
    if (!least || !most) throw InputError("the range is two sequence ids, as in /metric-data-range/0/9");
    return metrics_where(views, call, [&](const Trial& trial) { return trial.id >= least && trial.id <= most; });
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
    api->change([&](Views& views) { return update_request(views.spec(), names.first, value); });
    return plain_text("");
  });
  router.add("DELETE", "/experiment", [](const Call&) {
    kill(getpid(), SIGTERM);
    return plain_text("");
  });
  router.add("POST", "/trial-jobs", [api](const Call& call) {
    const Value added =
        api->change([&](Views& views) { return customized_trial_request(views.experiment(), call.json()); });
    return Value::map({{"sequenceId", added.items().front()}});
  });
  router.add("DELETE", "/trial-jobs/{id}", [api](const Call& call) {
    api->change([&](Views& views) { return cancel_request({job_named(views, call).id}); });
    return plain_text("");
  });
  router.add("POST", "/experiment/import-data", [api](const Call& call) {
    api->change([&](Views& views) { return import_data_request(views.spec(), "the body", call.request.body); });
    return plain_text("");
  });
  router.add("POST", "/tensorboard", [](const Call&) -> Reply {
    throw InputError(
        "trimtab starts no TensorBoard: run `tensorboard --logdir` on the trials' folders, which logPath names");
  });
}

}  // namespace

void mount(Site& site, Catalog& catalog, const Served& served) {
  const auto api = std::make_shared<const Api>(site, catalog, served);
  Router router;
  add_readers(router, api);
  add_writers(router, api);
  site.mount("/api/v1/nni", Access::kSameUser, std::move(router));
}

}  // namespace trimtab::server::nni
