#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "agent/reporting/mlflow/models.h"
#include "core/value.h"

namespace trimtab::agent::mlflow {

// A model registry that lasts for one attempt, so that a script can register a model and load it by its name.
class ModelRegistry {
 public:
  // `logged` must outlive the registry.
  explicit ModelRegistry(LoggedModels& logged) : logged_(logged) {}

  // The calls under registered-models and under model-versions. Nullopt for one that is not served.
  // Both throw ApiError and FormatError.
  std::optional<Value> serve_models(const std::string& method, const std::string& action, const Value& body);
  std::optional<Value> serve_versions(const std::string& action, const Value& body);

 private:
  struct Version {
    Value fields;          // as the API names them
    std::string location;  // of its files
  };

  struct Model {
    Value fields;
    std::map<std::int64_t, Version> versions;
    std::map<std::string, std::int64_t> aliases;
    std::int64_t last_version = 0;

    [[nodiscard]] Value view() const;
    [[nodiscard]] Value version_view(std::int64_t number) const;
    // The newest version in each of these stages; in every stage if none is named.
    [[nodiscard]] Value latest_versions(const Value::List& stages) const;
    // Throws ApiError unless the model has this version.
    [[nodiscard]] std::int64_t version_number(const Value& version) const;
    Value serve_alias(const std::string& method, const Value& body);
    void move_to_stage(std::int64_t number, const Value& body);
  };

  Model& find(const std::string& name);
  Value create_model(const Value& body);
  Value create_version(const Value& body);

  LoggedModels& logged_;
  std::map<std::string, Model> models_;
};

}  // namespace trimtab::agent::mlflow
