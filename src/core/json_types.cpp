#include "core/json_types.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/error.h"

namespace trimtab {
namespace {

std::string key_of_types(std::string_view key) { return std::string(key) + "_types"; }

// The entries that `value` adds have their paths backwards, so that each level above can append its step.
void collect_lost_types(const Value& value, Value::List& entries) {
  const auto descend = [&entries](const Value& inner, const auto& step) {
    const std::size_t known = entries.size();
    collect_lost_types(inner, entries);
    for (Value& entry : std::span(entries).subspan(known)) entry.push(step);
  };
  if (value.is_map()) {
    for (const Member& member : value.as_map()) descend(member.value, member.key);
  } else if (value.is_list()) {
    for (std::size_t index = 0; index < value.as_list().size(); ++index) descend(value.as_list()[index], index);
    if (value.is_tuple()) entries.push_back(Value::list({"tuple"}));
  } else if (value.is_number() && !std::isfinite(value.as_number())) {
    entries.push_back(Value::list({"float"}));
  }
}

Value& place_at(Value& root, std::span<const Value> path) {
  if (path.empty()) return root;
  const Value& step = path.front();
  Value* inner = step.is_string() ? root.find(step.as_string()) : nullptr;
  if (step.is_int() && step.as_int() >= 0 && std::cmp_less(step.as_int(), root.as_list().size()))
    inner = &root.as_list()[static_cast<std::size_t>(step.as_int())];
  if (inner == nullptr) throw FormatError("a type is noted for a value that is not there");
  return place_at(*inner, path.subspan(1));
}

}  // namespace

Value types_lost_in_json(const Value& value) {
  Value::List entries;
  collect_lost_types(value, entries);
  for (Value& entry : entries) std::reverse(entry.as_list().begin() + 1, entry.as_list().end());
  return entries.empty() ? Value() : Value(std::move(entries));
}

Value with_types_noted(Value map, std::string_view key) {
  if (Value types = types_lost_in_json(map[key]); !types.is_null()) map.set(key_of_types(key), std::move(types));
  return map;
}

Value typed_member(const Value& map, std::string_view key) {
  Value member = map[key];
  for (const Value& entry : map[key_of_types(key)].items()) {
    const std::span<const Value> parts = entry.as_list();
    if (parts.empty() || (parts.front() != "tuple" && parts.front() != "float"))
      throw FormatError("an unknown type is noted");
    Value& place = place_at(member, parts.subspan(1));
    place = parts.front() == "tuple" ? Value::tuple(std::move(place.as_list())) : Value(place.as_number());
  }
  return member;
}

}  // namespace trimtab
