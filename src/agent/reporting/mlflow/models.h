#pragma once
#include <optional>
#include <string>
#include <vector>

#include "core/value.h"

namespace trimtab::agent::mlflow {

// The models that one attempt has logged. The client writes and reads their files by itself.
class LoggedModels {
 public:
  // Each model's folder lies under `root_uri`.
  explicit LoggedModels(std::string root_uri) : root_uri_(std::move(root_uri)) {}

  // `path` has the parts after logged-models. Nullopt for a call that is not served. Throws ApiError and FormatError.
  std::optional<Value> serve(const std::string& method, const std::vector<std::string>& path, const Value& body);

  // The model's fields as the API names them, its `params` among them. Throws ApiError.
  [[nodiscard]] Value& find(const std::string& id);

 private:
  Value& create(const Value& body);
  [[nodiscard]] Value search(const Value& body) const;

  std::string root_uri_;
  std::vector<Value> models_;  // the oldest first
};

}  // namespace trimtab::agent::mlflow
