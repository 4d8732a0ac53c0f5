#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/value.h"

namespace trimtab {

// A searcher, scheduler or executor as the user chose it.
struct Component {
  std::string name;
  Value options = Value::map();  // only those given; ComponentSchema::with_defaults adds the rest

  friend bool operator==(const Component&, const Component&) = default;
};

// One option that a searcher, scheduler or executor takes.
struct OptionSchema {
  enum class Type : std::uint8_t {
    kBool,
    kInt,
    kNumber,
    kText,            // one of `choices`, if there are any
    kTextList,        // numbers in it are taken as text
    kParameterNames,  // a list of names from the space
    kPoints,          // a list of parameter sets within the space
    kDuration,        // in milliseconds
    kMap,             // any map, taken as it stands
    kEntries,         // a list of maps with `fields`; a text stands for a map with the first of them
  };

  std::string name;
  Type type = Type::kInt;
  Value fallback;  // the default; null if there is none
  bool required = false;
  std::optional<double> min;  // both bounds are included
  std::optional<double> max;
  std::vector<std::string> choices;
  std::string help;
  std::vector<OptionSchema> fields;
};

// What the config reader checks a component against, so that the reader needs to know no algorithm.
struct ComponentSchema {
  std::string name;
  std::string help;
  std::vector<OptionSchema> options;
  bool several_objectives = false;  // whether the component considers objectives beyond the first

  [[nodiscard]] Value with_defaults(const Value& given) const;
};

// Null when no schema has that name.
const ComponentSchema* find_schema(std::span<const ComponentSchema> schemas, std::string_view name);

}  // namespace trimtab
