#include "agent/reporting/mlflow/models.h"

#include <algorithm>

#include "agent/reporting/mlflow/api.h"
#include "http/message.h"
#include "os/clock.h"

namespace trimtab::agent::mlflow {
namespace {

Value logged_model_view(Value model) {
  Value data = Value::map({{"params", model["params"]}});
  model.erase("params");
  return Value::map({{"info", std::move(model)}, {"data", std::move(data)}});
}

}  // namespace

std::optional<Value> LoggedModels::serve(const std::string& method, const std::vector<std::string>& path,
                                         const Value& body) {
  if (path.empty()) return Value::map({{"model", logged_model_view(create(body))}});
  if (path[0] == "search") return search(body);
  Value& model = find(path[0]);
  if (path.size() == 1 && method == "DELETE") {
    std::erase_if(models_, [&path](const Value& other) { return other["model_id"].as_string() == path[0]; });
    return Value::map();
  }
  if (path.size() == 1) {
    if (body["status"].is_string()) model.set("status", body["status"]);
  } else if (path.size() == 2 && (path[1] == "tags" || path[1] == "params")) {
    put_pairs(model, path[1], body[path[1]].items());
  } else if (path.size() == 3 && path[1] == "tags" && method == "DELETE") {
    erase_pair(model, "tags", http::percent_decoded(path[2]));
  } else {
    return std::nullopt;
  }
  return Value::map({{"model", logged_model_view(model)}});
}

Value& LoggedModels::find(const std::string& id) {
  const auto model = std::ranges::find(models_, id, [](const Value& one) { return one["model_id"].as_string(); });
  if (model == models_.end()) throw not_found("logged model " + id);
  return *model;
}

Value& LoggedModels::create(const Value& body) {
  const std::string id = "m-" + random_hex_id();
  Value model = Value::map({{"model_id", id},
                            {"experiment_id", kExperimentId},
                            {"name", body["name"].string_or_empty()},
                            {"model_type", body["model_type"].string_or_empty()},
                            {"artifact_uri", root_uri_ + "/" + id},
                            {"status", "LOGGED_MODEL_PENDING"},
                            {"creation_timestamp_ms", os::now_ms()},
                            {"source_run_id", body["source_run_id"].string_or_empty()}});
  for (const char* field : {"tags", "params"}) put_pairs(model, field, body[field].items());
  return models_.emplace_back(std::move(model));
}

// The newest first, since runs:/ID/NAME stands for the first that is found.
Value LoggedModels::search(const Value& body) const {
  refuse_order(body);
  const std::string filter = body["filter"].string_or_empty();
  Value::List found;
  for (Value model : models_) {
    // A filter names the status without its prefix.
    const std::string status = model["status"].as_string();
    model.set("status", status.substr(status.rfind('_') + 1));
    if (!passes_filter(model, filter)) continue;
    model.set("status", status);
    found.push_back(logged_model_view(std::move(model)));
  }
  std::ranges::reverse(found);
  return Value::map({{"models", std::move(found)}});
}

}  // namespace trimtab::agent::mlflow
