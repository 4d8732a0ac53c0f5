#include "agent/reporting/mlflow/registry.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "agent/reporting/mlflow/api.h"
#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "os/clock.h"

namespace trimtab::agent::mlflow {
namespace {

Value stage_named(const Value& given) {
  for (const char* stage : {"None", "Staging", "Production", "Archived"}) {
    if (strcasecmp(stage, given.as_string().c_str()) == 0) return stage;
  }
  throw FormatError(
      fmt::format("'{}' is not a stage: choose from None, Staging, Production, Archived", to_text(given)));
}

// The fields that a model and a version both start with.
Value new_entry(const Value& body) {
  Value fields = Value::map({{"name", body.at("name").as_string()},
                             {"description", body["description"].string_or_empty()},
                             {"creation_timestamp", os::now_ms()}});
  put_pairs(fields, "tags", body["tags"].items());
  return fields;
}

// False unless the action is one that a model and a version both take.
bool edit_entry(Value& fields, const std::string& action, const Value& body) {
  if (action == "update") {
    fields.set("description", body["description"].string_or_empty());
  } else if (action == "set-tag") {
    put_pairs(fields, "tags", {body});
  } else if (action == "delete-tag") {
    erase_pair(fields, "tags", body.at("key"));
  } else {
    return action == "get";
  }
  return true;
}

}  // namespace

std::optional<Value> ModelRegistry::serve_models(const std::string& method, const std::string& action,
                                                 const Value& body) {
  if (action == "create") return create_model(body);
  if (action == "search") {
    refuse_order(body);
    Value found = Value::list();
    for (const auto& [name, model] : models_) {
      if (passes_filter(model.fields, body["filter"].string_or_empty())) found.push(model.view());
    }
    return Value::map({{"registered_models", std::move(found)}});
  }
  Model& model = find(body.at("name").as_string());
  if (action == "alias") return model.serve_alias(method, body);
  if (action == "get-latest-versions")
    return Value::map({{"model_versions", model.latest_versions(body["stages"].items())}});
  if (action == "delete") {
    models_.erase(body["name"].as_string());
    return Value::map();
  }
  if (!edit_entry(model.fields, action, body)) return std::nullopt;
  return Value::map({{"registered_model", model.view()}});
}

std::optional<Value> ModelRegistry::serve_versions(const std::string& action, const Value& body) {
  if (action == "create") return create_version(body);
  if (action == "search") {
    refuse_order(body);
    Value::List found;
    for (const auto& [name, model] : models_) {
      for (const auto& [number, version] : model.versions) {
        if (passes_filter(version.fields, body["filter"].string_or_empty()))
          found.push_back(model.version_view(number));
      }
    }
    std::ranges::reverse(found);
    return Value::map({{"model_versions", std::move(found)}});
  }
  Model& model = find(body.at("name").as_string());
  const std::int64_t number = model.version_number(body.at("version"));
  if (action == "get-download-uri") return Value::map({{"artifact_uri", model.versions.at(number).location}});
  if (action == "delete") {
    model.versions.erase(number);
    std::erase_if(model.aliases, [number](const auto& alias) { return alias.second == number; });
    return Value::map();
  }
  if (action == "transition-stage") {
    model.move_to_stage(number, body);
  } else if (!edit_entry(model.versions.at(number).fields, action, body)) {
    return std::nullopt;
  }
  return Value::map({{"model_version", model.version_view(number)}});
}

ModelRegistry::Model& ModelRegistry::find(const std::string& name) {
  const auto model = models_.find(name);
  if (model == models_.end())
    throw not_found(fmt::format("registered model '{}': its registry holds only what it has registered itself", name));
  return model->second;
}

Value ModelRegistry::create_model(const Value& body) {
  const std::string& name = body.at("name").as_string();
  const auto [model, is_new] = models_.emplace(name, Model{.fields = new_entry(body)});
  if (!is_new)
    throw ApiError(400, "RESOURCE_ALREADY_EXISTS", fmt::format("the model '{}' is already registered", name));
  return Value::map({{"registered_model", model->second.view()}});
}

Value ModelRegistry::create_version(const Value& body) {
  constexpr std::string_view kScheme = "models:/";
  Model& model = find(body.at("name").as_string());
  const std::string& source = body.at("source").as_string();
  Version version{.fields = new_entry(body), .location = source};
  version.fields.set("source", source);
  version.fields.set("status", "READY");
  version.fields.set("current_stage", "None");
  for (const char* field : {"run_id", "model_id"}) version.fields.set(field, body[field].string_or_empty());
  if (source.starts_with(kScheme)) {
    // A logged model's id, or the name and the version of a registered one.
    const std::string path = source.substr(kScheme.size());
    if (const std::size_t slash = path.rfind('/'); slash != std::string::npos) {
      const Model& original = find(path.substr(0, slash));
      version.location = original.versions.at(original.version_number(path.substr(slash + 1))).location;
    } else {
      const Value& logged = logged_.find(path);
      version.location = logged["artifact_uri"].as_string();
      if (body["run_id"].string_or_empty().empty()) version.fields.set("run_id", logged["source_run_id"]);
    }
  }
  const std::int64_t number = ++model.last_version;
  version.fields.set("version", std::to_string(number));
  model.versions.emplace(number, std::move(version));
  return Value::map({{"model_version", model.version_view(number)}});
}

Value ModelRegistry::Model::view() const {
  Value view = fields;
  view.set("latest_versions", latest_versions({}));
  Value& listed = view.set("aliases", Value::list());
  for (const auto& [alias, number] : aliases)
    listed.push(Value::map({{"alias", alias}, {"version", std::to_string(number)}}));
  return view;
}

Value ModelRegistry::Model::version_view(std::int64_t number) const {
  Value view = versions.at(number).fields;
  Value& listed = view.set("aliases", Value::list());
  for (const auto& [alias, target] : aliases) {
    if (target == number) listed.push(alias);
  }
  return view;
}

Value ModelRegistry::Model::latest_versions(const Value::List& stages) const {
  std::map<std::string, std::int64_t> newest;
  for (const auto& [number, version] : versions) {
    const Value& stage = version.fields["current_stage"];
    if (stages.empty() || std::ranges::count(stages, stage, stage_named) > 0) newest[stage.as_string()] = number;
  }
  Value found = Value::list();
  for (const auto& [stage, number] : newest) found.push(version_view(number));
  return found;
}

std::int64_t ModelRegistry::Model::version_number(const Value& version) const {
  const std::int64_t number = parse_integer(to_text(version)).value_or(0);
  if (!versions.contains(number))
    throw not_found(fmt::format("version {} of the model '{}'", to_text(version), fields["name"].as_string()));
  return number;
}

Value ModelRegistry::Model::serve_alias(const std::string& method, const Value& body) {
  const std::string& alias = body.at("alias").as_string();
  if (method == "GET") {
    if (alias == "latest" && !versions.empty())
      return Value::map({{"model_version", version_view(versions.rbegin()->first)}});
    if (!aliases.contains(alias))
      throw not_found(fmt::format("alias '{}' of the model '{}'", alias, fields["name"].as_string()));
    return Value::map({{"model_version", version_view(aliases.at(alias))}});
  }
  if (method == "DELETE") {
    aliases.erase(alias);
  } else {
    aliases.insert_or_assign(alias, version_number(body.at("version")));
  }
  return Value::map();
}

void ModelRegistry::Model::move_to_stage(std::int64_t number, const Value& body) {
  const Value stage = stage_named(body.at("stage"));
  for (auto& [other, version] : versions) {
    if (other == number) {
      version.fields.set("current_stage", stage);
    } else if (body["archive_existing_versions"].is_true() && version.fields["current_stage"] == stage) {
      version.fields.set("current_stage", "Archived");
    }
  }
}

}  // namespace trimtab::agent::mlflow
