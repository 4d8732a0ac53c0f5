#include "core/offer.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/spec.h"

namespace trimtab {
namespace {

bool is_sound(const Parameter& parameter) {
  if (!parameter.is_numeric()) return !parameter.values.empty();
  const bool is_whole = parameter.kind != Parameter::Kind::kInt || parameter.step == std::round(parameter.step);
  return std::isfinite(parameter.low) && std::isfinite(parameter.high) && parameter.low <= parameter.high &&
         std::isfinite(parameter.step) && parameter.step >= 0 && is_whole && (!parameter.log || parameter.low > 0);
}

Value entry_for(const Value& value, const Parameter* parameter) {
  Value entry = Value::map({{"value", value}});
  const auto coordinate = parameter != nullptr && parameter->is_numeric() ? parameter->from_value(value) : std::nullopt;
  if (!coordinate) return entry;
  entry.set("low", parameter->low_value());
  entry.set("high", parameter->high_value());
  entry.set("position", parameter->to_unit(*coordinate));
  return entry;
}

}  // namespace

std::optional<Parameter> parameter_with_range(const std::string& name, const Value& range) try {
  const bool is_choice = range["type"] == "choice";
  if (!is_choice && range["type"] != "float" && range["type"] != "int") return std::nullopt;
  if (range["type"] == "int" && range["low"].as_whole() > range["high"].as_whole()) return std::nullopt;
  Value known = Value::map({{"type", range["type"]}});
  for (const std::string& key : split(is_choice ? "values" : "low high log step", ' ')) known.set(key, range[key]);
  Parameter parameter = space_from_value(Value::map({{name, std::move(known)}}))[0];
  return is_sound(parameter) ? std::optional(std::move(parameter)) : std::nullopt;
} catch (const FormatError&) {
  return std::nullopt;
}

Value offer_of_given(const Params& params) {
  Value offer = Value::map();
  for (const auto& [name, value] : params.members()) offer.set(name, Value::map({{"value", value}, {"given", true}}));
  return offer;
}

Value offer_of_proposal(const Params& params, const Space& space) {
  Value offer = Value::map();
  for (const auto& [name, value] : params.members()) {
    const auto index = space.index_of(name);
    offer.set(name, entry_for(value, index ? &space[*index] : nullptr));
  }
  return offer;
}

Value renewed_offer(const Trial& run) {
  Value offer = run.offer;
  for (const auto& [name, range] : run.ranges.members()) {
    const Value& entry = offer[name];
    if (entry["given"].is_true() || (!entry.is_null() && identical(entry["value"], run.params[name]) &&
                                     entry["low"] == range["low"] && entry["high"] == range["high"]))
      continue;
    const auto parameter = parameter_with_range(name, range);
    offer.set(name, entry_for(run.params[name], parameter ? &*parameter : nullptr));
  }
  return offer;
}

Params given_params(const Trial& trial) {
  if (trial.offer.is_null()) return trial.params;
  Params params = Value::map();
  for (const auto& [name, entry] : trial.offer.members()) {
    if (entry["given"].is_true()) params.set(name, entry["value"]);
  }
  return params;
}

}  // namespace trimtab
