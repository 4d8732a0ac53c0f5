#include <fmt/core.h>

#include <algorithm>

#include "core/config_keys.h"
#include "core/error.h"
#include "core/json.h"
#include "engine/advisor.h"
#include "pipeline/run_record.h"
#include "pipeline/runner.h"
#include "server/api.h"
#include "session/steer.h"

namespace trimtab::server {
namespace {

// The sweep that a call names.
struct Sweep {
  std::string state_dir;
  std::shared_ptr<ExperimentCache> followed;
  Spec spec;

  Sweep(Catalog& catalog, const Call& call)
      : state_dir(sweep_dir_of(catalog, call)),
        followed(catalog.follow(state_dir)),
        spec(followed->lock()->views.spec()) {
    if (is_set_aside(state_dir)) throw http::Refusal(403, "these results were set aside, and no run takes changes up");
  }

  // Locking after the change refreshes the shared view, so that event streams report the change at once.
  [[nodiscard]] SteeringResult steer(const SteeringRequest& request) const {
    SteeringResult result = steer_experiment(state_dir, request);
    followed->lock();
    return result;
  }
};

Value reply_with(const SteeringResult& result, const std::vector<std::string>& warnings = {}) {
  Value reply = result.json();
  reply.set("warnings", Value::list_of(warnings));
  return reply;
}

// Returns the body, which may have no keys but these. A misspelt key must not turn "retry these" into "retry all".
Value body_with(const Call& call, const std::vector<std::string>& keys) {
  const Value body = call.json();
  if (!body.is_map() && !body.is_null())
    throw InputError(fmt::format("the body is a JSON object (found {})", body.type_name()));
  for (const Member& member : body.members()) {
    if (std::ranges::count(keys, member.key) == 0) {
      throw InputError(fmt::format("the body has no key '{}'; it takes {}", member.key, join(keys, " and ")));
    }
  }
  return body;
}

// The trial in the path, or else the trials in the body.
std::vector<TrialId> ids_in(const Sweep& sweep, const Call& call) {
  if (call.parts.size() > 1) return {named_trial(sweep.followed->lock()->views, call).id};
  const Value body = body_with(call, {"ids"});
  auto ids = read_as<std::vector<TrialId>>(body["ids"].items());
  if (ids.empty() && body.find("ids") != nullptr) throw InputError("'ids' names no trial");
  return ids;
}

Reply add(Catalog& catalog, const Call& call) {
  const Sweep sweep(catalog, call);
  const Value body = body_with(call, {"params", "assignments"});
  Params params = parse_assignments(sweep.spec.space, body["assignments"].strings(), sweep.spec.learns_space);
  for (const auto& [name, value] : body["params"].members()) params.set(name, value);
  if (params.members().empty()) throw InputError(R"(give at least one parameter, as in {"params": {"lr": 0.01}})");
  const TrialId id = sweep.steer(add_by_hand_request(sweep.spec, params)).trials.front();
  const ExperimentCache::Lock state = sweep.followed->lock();
  return http::json_response(state->views.trial(state->views.experiment().trial(id)), 201);
}

Reply cancel(Catalog& catalog, const Call& call) {
  const Sweep sweep(catalog, call);
  const std::vector<TrialId> ids = ids_in(sweep, call);
  if (ids.empty()) throw InputError(R"(name the trials, as in {"ids": [7]})");
  return reply_with(sweep.steer(CancelRequest{ids}));
}

Reply retry(Catalog& catalog, const Call& call) {
  const Sweep sweep(catalog, call);
  const auto missing = missing_checkpoints(sweep.followed->lock()->views.experiment(), sweep.state_dir);
  return reply_with(sweep.steer(RetryRequest{ids_in(sweep, call), missing}));
}

// The token lets its holder steer a sweep, but not run code of their choice as the sweep's owner.
void refuse_new_code(const Component& before, const Component& after) {
  if (after.name == kPythonAlgorithm && after.options != before.options) {
    throw http::Refusal(403, "an algorithm in Python is chosen or changed only with `trimtab set`, or in the file");
  }
}

// A status gives null for a limit that is lifted. In a config that word is `none`, and null stands for the default.
std::string assignment_of(const std::string& key, const Value& value) {
  const auto is_lifted = [&](const ConfigKey& limit) { return limit.path == key && limit.is(ConfigKey::kLiftable); };
  return key + "=" +
         (value.is_null() && std::ranges::any_of(config_key("sweep.limits").keys, is_lifted) ? "none" : to_text(value));
}

Reply set(Catalog& catalog, const Call& call) {
  const Sweep sweep(catalog, call);
  const Value body = call.json();
  if (!body.is_map() || body.members().empty())
    throw InputError(R"(give the keys to change, as in {"limits.trials": 200})");
  std::vector<std::string> assignments;
  for (const auto& [key, value] : body.members()) assignments.push_back(assignment_of(key, value));
  std::vector<std::string> warnings;
  const Spec changed = apply_settings(sweep.spec, assignments, all_schemas(), &warnings);
  refuse_new_code(sweep.spec.search, changed.search);
  refuse_new_code(sweep.spec.scheduler, changed.scheduler);
  return reply_with(sweep.steer(SetRequest{assignments}), warnings);
}

Reply stop(Catalog& catalog, const Call& call) {
  const std::string root = catalog.state_dir(call.part("experiment"));
  if (is_pipeline_folder(root) && !call.request.parameter("step"))
    return reply_with({.is_running = stop_pipeline(root)});
  return reply_with(Sweep(catalog, call).steer(StopRequest{}));
}

Reply import_upload(Catalog& catalog, const Call& call) {
  const Sweep sweep(catalog, call);
  const bool is_csv = call.request.header("content-type").value_or("").starts_with("text/csv");
  const std::string name = is_csv ? "upload.csv" : "upload.json";
  ImportedTrials imported = parse_trials(name, call.request.body, sweep.spec);
  ImportRequest request{{.origin = name, .comparable = call.request.parameter("comparable") == "true"}};
  for (ImportedTrial& trial : imported.trials) request.add(past_trial(std::move(trial)));
  return reply_with(sweep.steer(std::move(request)), imported.warnings);
}

}  // namespace

void add_steering_routes(Router& router, Catalog& catalog) {
  const auto add_route = [&](const char* method, const std::string& path, Reply (*steer)(Catalog&, const Call&)) {
    router.add(method, "/experiments/{experiment}" + path,
               [&catalog, steer](const Call& call) { return steer(catalog, call); });
  };
  add_route("POST", "/trials", add);
  add_route("POST", "/trials/{trial}/cancel", cancel);
  add_route("POST", "/trials/{trial}/retry", retry);
  add_route("POST", "/cancel", cancel);
  add_route("POST", "/retry", retry);
  add_route("PATCH", "/settings", set);
  add_route("POST", "/stop", stop);
  add_route("POST", "/import", import_upload);
}

}  // namespace trimtab::server
