#pragma once
// What the parts of the NNI reader share. Both versions of the format go through the same code, which asks for a
// field by its two names.
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/dialect.h"
#include "dialects/native_nodes.h"

namespace trimtab::dialects::nni {

// The metric under which a bare number is reported, and which a dict must have.
inline constexpr std::string_view kDefaultMetric = "default";

// The state of one config's translation, and readers for the kinds of values that NNI has.
struct Translator {
  const config::Translation& translation;
  Diagnostics& diagnostics;
  bool is_v1 = false;
  Node native;                           // the document so far, in trimtab's own format
  std::vector<const Node*> ineffective;  // settings that have no effect here, for one warning
  const Node* space = nullptr;           // the search space in NNI's form; null if it could not be read

  // Sets a key of the native document, such as limits.trials. A null value sets nothing.
  void put(std::string_view key, const Value& value, const Node& origin);
  void warn_of_ineffective_settings();

  // Each reader takes null for an absent node, and returns nullopt or null for a node that is absent or wrong.
  std::optional<std::int64_t> integer(const Node* node, std::int64_t least);
  std::optional<double> number(const Node* node, double least, double most);
  // Returns seconds.
  std::optional<std::int64_t> duration(const Node* node);
  std::optional<std::int64_t> megabytes(const Node* node);
  // Returns a list of integers.
  Value gpu_indices(const Node* node);
  // Reports a path that does not exist as missing.
  std::optional<std::string> path(const Node* node);
};

// The name in lower case and without underscores, which is how v2 compares the names of fields.
std::string folded(std::string_view name);
// The member with this folded name. Null when it is absent or has no value.
const Node* find_folded(const Node& map, std::string_view name);

// One map of a config, which remembers the fields that were asked for. A null node gives a map without fields.
class Fields {
 public:
  Fields(const Node* map, Translator& translator);

  // Null when the field is absent or has no value. `v1_name` is the field's name in v1, if that differs.
  const Node* take(std::string_view name, std::string_view v1_name = "");
  // Like `take`, but reports a field that is absent.
  const Node* require(std::string_view name, std::string_view v1_name, std::string hint);
  // Takes fields that have no effect here. The names are separated by spaces.
  void ignore(std::string_view names);
  // Reports the keys that nobody has asked for: as errors in v2, and as warnings in v1, which drops them.
  void finish();

  [[nodiscard]] const Node* node() const { return map_; }

 private:
  [[nodiscard]] std::string hint_for(const std::string& key) const;

  const Node* map_;
  Translator* translator_;
  std::vector<std::string> asked_;
  std::vector<std::pair<std::string, std::string>> twins_;  // a field's name in the other version, and in this one
};

// Gives the native document its space, objective, searcher and scheduler.
void translate_algorithms(Fields& top, Translator& translator);

}  // namespace trimtab::dialects::nni
