#pragma once
// What the parts of the NNI reader share. Both versions of the format go through the same code, which asks for a
// field by its two names.
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/dialect.h"
#include "core/text.h"
#include "document/node_making.h"

namespace trimtab::config::nni {

struct Reading {
  const Translation& translation;
  Diagnostics& diagnostics;
  bool is_v1 = false;
  Node native;
  std::vector<const Node*> idle;  // settings that have no effect here, for one warning
  const Node* space = nullptr;    // as it is written, for the algorithms; null if it could not be read

  // Sets a key of the native document, such as limits.trials. A null value sets nothing.
  void put(std::string_view key, const Value& value, const Node& origin);
  void warn_of_idle_settings();

  // Each takes null for an absent node, and gives nullopt or null for one that is absent or wrong.
  std::optional<std::int64_t> integer(const Node* node, std::int64_t least);
  std::optional<double> number(const Node* node, double least, double most);
  // In seconds.
  std::optional<std::int64_t> duration(const Node* node);
  std::optional<std::int64_t> megabytes(const Node* node);
  // A list of integers.
  Value gpu_indices(const Node* node);
  // Reports one that leads nowhere, as missing.
  std::optional<std::string> path(const Node* node);
};

// In lower case and without underscores, as v2 compares the names of fields.
std::string folded(std::string_view name);
// The member with this folded name. Null when it is absent or has no value.
const Node* find_folded(const Node& map, std::string_view name);

// One map of a config. A null node gives one without fields.
class Fields {
 public:
  Fields(const Node* map, Reading& reading);

  // Null when the field is absent or has no value. `v1_name` is for one that v1 calls otherwise.
  const Node* take(std::string_view name, std::string_view v1_name = "");
  // The same, reporting the absence.
  const Node* require(std::string_view name, std::string_view v1_name, std::string hint);
  // Takes fields that have no effect here. The names stand apart by spaces.
  void ignore(std::string_view names);
  // Reports the keys that nobody has asked for: as errors in v2, and as warnings in v1, which drops them.
  void finish();

  [[nodiscard]] const Node* node() const { return map_; }

 private:
  [[nodiscard]] std::string hint_for(const std::string& key) const;

  const Node* map_;
  Reading* reading_;
  std::vector<std::string> asked_;
  std::vector<std::pair<std::string, std::string>> twins_;  // a field's name in the other version, and in this one
};

}  // namespace trimtab::config::nni
