#include "agent/reporting/mlflow/api.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/random.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "os/file.h"

namespace trimtab::agent::mlflow {
namespace {

const Value& key_of(const Value& pair) { return pair["key"]; }

// Null for a tag or a parameter that the model does not have.
Value field_of(const Value& model, const std::string& group, const std::string& name) {
  if (group.starts_with("tag") || group.starts_with("param")) {
    const Value::List& pairs = model[group.starts_with("tag") ? "tags" : "params"].items();
    const auto pair = std::ranges::find(pairs, Value(name), key_of);
    return pair == pairs.end() ? Value() : (*pair)["value"];
  }
  const Value& attribute = model[name];
  if (!attribute.is_string()) throw FormatError(fmt::format("trimtab cannot search models by '{}'", name));
  return attribute;
}

}  // namespace

ApiError not_found(const std::string& what) { return {404, "RESOURCE_DOES_NOT_EXIST", "this trial has no " + what}; }

std::string random_hex_id() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) os::fail("read", "the system's randomness");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

void put_pairs(Value& owner, std::string_view field, const Value::List& items) {
  constexpr std::size_t kMostPairs = 10'000;
  Value::List& pairs = (owner.find(field) != nullptr ? *owner.find(field) : owner.set(field, Value::list())).as_list();
  for (const Value& item : items) {
    Value pair = Value::map({{"key", item.at("key").as_string()}, {"value", item["value"].string_or_empty()}});
    if (const auto same = std::ranges::find(pairs, key_of(pair), key_of); same != pairs.end()) {
      *same = std::move(pair);
    } else if (pairs.size() < kMostPairs) {
      pairs.push_back(std::move(pair));
    }
  }
}

void erase_pair(Value& owner, std::string_view field, const Value& key) {
  if (Value* pairs = owner.find(field))
    std::erase_if(pairs->as_list(), [&key](const Value& pair) { return key_of(pair) == key; });
}

bool passes_filter(const Value& model, const std::string& filter) {
  static const RE2 kComparison(R"((?i)\s*(?:(tags?|params?|attributes?)\.)?(`[^`]*`|"[^"]*"|[\w.]+)\s*(!?=)\s*)"
                               R"(('[^']*'|"[^"]*")\s*(?:and\b|$))");
  const auto unquoted = [](const std::string& text) {
    return text.find_first_of("`\"'") == 0 ? text.substr(1, text.size() - 2) : text;
  };
  bool passes = true;
  for (re2::StringPiece rest(filter); !rest.empty();) {
    std::string group;
    std::string name;
    std::string relation;
    std::string text;
    if (!RE2::Consume(&rest, kComparison, &group, &name, &relation, &text))
      throw FormatError("trimtab searches models only by = and != with quoted text, joined by AND, not by " + filter);
    const bool is_equal = field_of(model, group, unquoted(name)) == Value(unquoted(text));
    passes = passes && is_equal == (relation == "=");
  }
  return passes;
}

void refuse_order(const Value& search) {
  if (!search["order_by"].is_null())
    throw FormatError("trimtab gives the newest models first and takes no order_by; sort them in the script");
}

}  // namespace trimtab::agent::mlflow
