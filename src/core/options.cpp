#include "core/options.h"

#include <algorithm>

namespace trimtab {

Value ComponentSchema::with_defaults(const Value& given) const {
  Value all = Value::map();
  for (const OptionSchema& option : options) {
    all.set(option.name, given[option.name].is_null() ? option.fallback : given[option.name]);
  }
  return all;
}

const ComponentSchema* find_schema(std::span<const ComponentSchema> schemas, std::string_view name) {
  const auto found = std::ranges::find(schemas, name, &ComponentSchema::name);
  return found == schemas.end() ? nullptr : &*found;
}

}  // namespace trimtab
