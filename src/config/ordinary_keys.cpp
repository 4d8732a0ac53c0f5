// Reads the keys that need no code of their own: flags, numbers, durations, sizes, texts, words and lists of them.
#include <fmt/core.h>

#include "config/sweep_reader.h"

namespace trimtab::config {
namespace {

// Null after an error.
Value read_scalar(const Node& node, const ConfigKey& key, Diagnostics& diagnostics) {
  switch (key.kind) {
    case ConfigKey::Kind::kFlag: return read_flag(&node, diagnostics);
    case ConfigKey::Kind::kWhole: return read_integer(&node, diagnostics);
    case ConfigKey::Kind::kNumber: return read_number(&node, diagnostics);
    case ConfigKey::Kind::kDuration: return read_duration(&node, diagnostics);
    case ConfigKey::Kind::kSize: return read_size(&node, diagnostics);
    case ConfigKey::Kind::kMap: return expect_map(&node, "{name: value}", diagnostics) ? node.value() : Value();
    default: return key.words.empty() ? read_text(&node, diagnostics) : read_word(&node, key.words, diagnostics);
  }
}

std::string bound_text(const ConfigKey& key, double bound) {
  const auto whole = static_cast<std::int64_t>(bound);
  if (key.kind == ConfigKey::Kind::kSize) return format_bytes(whole);
  return key.kind == ConfigKey::Kind::kDuration ? format_duration(whole) : format_number(bound);
}

constexpr const char* kHowToLift = "for no limit, write none";

std::string how_to_raise(const ConfigKey& key) {
  if (key.is(ConfigKey::kLiftable)) return kHowToLift;
  if (key.kind == ConfigKey::Kind::kSize) return "a number alone counts bytes; add a unit, as in 16MB";
  return "give a larger value, or remove the key";
}

// Null after an error.
Value read_within_bounds(const Node& node, const ConfigKey& key, Diagnostics& diagnostics) {
  Value value = read_scalar(node, key, diagnostics);
  if (!value.is_number()) return value;
  const bool is_zero_limit = key.is(ConfigKey::kLiftable) && key.kind == ConfigKey::Kind::kDuration && value == 0;
  if (is_zero_limit) {
    refuse(node, "longer than 0", kHowToLift, diagnostics);
  } else if (key.least && value.as_number() < *key.least) {
    refuse(node, "at least " + bound_text(key, *key.least), how_to_raise(key), diagnostics);
  } else if (key.most && value.as_number() > *key.most) {
    refuse(node, "at most " + bound_text(key, *key.most), fmt::format("lower it ({}: {})", key.name, key.help),
           diagnostics);
  } else {
    return value;
  }
  return {};
}

void read_key(const Node* node, const ConfigKey& key, Spec& spec, Diagnostics& diagnostics) {
  if (key.is(ConfigKey::kOwnReader) || key.kind == ConfigKey::Kind::kSpecial) return;
  if (key.kind != ConfigKey::Kind::kSection) {
    if (node != nullptr && key.is(ConfigKey::kLiftable) && node->spelling == "none") return key.set(spec, {});
    const Value value = node != nullptr ? read_ordinary_value(*node, key, diagnostics) : Value();
    return key.set(spec, value.is_null() ? key.get(Spec()) : value);
  }
  expect_map(node, key.example, diagnostics);
  const Section section(node, "sweep." + key.path, diagnostics);
  for (const ConfigKey& inner : key.keys) read_key(section[inner.name], inner, spec, diagnostics);
}

}  // namespace

Value read_ordinary_value(const Node& node, const ConfigKey& key, Diagnostics& diagnostics) {
  if (!key.is(ConfigKey::kSeveral)) return read_within_bounds(node, key, diagnostics);
  Value values = Value::list();
  for (const Node* item : node.one_or_many()) {
    if (Value value = read_within_bounds(*item, key, diagnostics); !value.is_null()) values.push(std::move(value));
  }
  return values;
}

void read_ordinary_keys(const Section& top, bool settable, Spec& spec, Diagnostics& diagnostics) {
  for (const ConfigKey& key : config_key("sweep").keys) {
    if (key.is(ConfigKey::kSettable) == settable) read_key(top[key.name], key, spec, diagnostics);
  }
}

}  // namespace trimtab::config
