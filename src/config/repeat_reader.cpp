// Reads `repeat` and `defaults`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/sweep_reader.h"
#include "core/json.h"

namespace trimtab {
namespace config {
namespace {

constexpr const char* kRepeatHint = "write {seed: 3}, {fold: [0, 1, 2, 3, 4]} or {seed: auto}";

Value::List read_repeat_values(const Node& entry, Diagnostics& diagnostics) {
  constexpr std::int64_t kMostRuns = 1000;
  Value::List values;
  if (entry.is_list()) {
    for (const Node& item : entry.children) {
      if (std::ranges::count(values, item.value()) > 0)
        diagnostics.error(item.at, fmt::format("'{}' lists {} twice", entry.path, shortened(to_json(item.value()))),
                          "keep one of the two");
      values.push_back(item.value());
      if (std::ssize(values) > kMostRuns) break;
    }
  } else if (entry.scalar.is_int()) {
    for (std::int64_t value = 0; value < std::min(entry.scalar.as_int(), kMostRuns + 1); ++value)
      values.emplace_back(value);
  }
  if (values.empty() || std::ssize(values) > kMostRuns)
    refuse(entry, fmt::format("auto, a count from 1 to {0}, or a list of up to {0} values", kMostRuns), kRepeatHint,
           diagnostics);
  return values;
}

// Defaults may lie outside the space, and a program may scale its weights itself, so another sum is no error.
void check_sums_of_shares(const Node& node, const Spec& spec, Diagnostics& diagnostics) {
  constexpr double kTolerance = 0.02;
  for (const Space::Shares& shares : spec.space.shares()) {
    double sum = 0;
    for (std::size_t index = shares.first; index < shares.first + shares.count; ++index) {
      const Value& share = spec.defaults[spec.space[index].name];
      sum += share.is_number() ? share.as_number() : NAN;
    }
    if (!(std::abs(sum - 1) > kTolerance)) continue;
    diagnostics.warn(node.at,
                     fmt::format("in 'defaults', the shares of '{}' sum to {}, and not to 1",
                                 spec.space[shares.first].share_of, format_number(sum)),
                     "the program gets them as they stand");
  }
}

}  // namespace

void read_repeat(const Node* node, const SpaceReading& space, Spec& spec, Diagnostics& diagnostics) {
  if (!expect_map(node, "{seed: 3}", diagnostics)) return;
  if (node->children.size() != 1 || trim(node->children.front().key).empty()) {
    return refuse(*node, "a map of one name, the parameter in which a trial's runs differ",
                  node->children.size() > 1 ? "for several, list their combinations as the values of one" : kRepeatHint,
                  diagnostics);
  }
  const Node& entry = node->children.front();
  if (std::ranges::count(space.names, entry.key) > 0) {
    diagnostics.error(entry.key_at, fmt::format("'{}' is both in 'space' and in 'repeat'", shortened(entry.key)),
                      "remove it from 'space': each run gets it as one more parameter");
  }
  spec.repeat.name = entry.key;
  if (entry.scalar != "auto") spec.repeat.values = read_repeat_values(entry, diagnostics);
}

SpaceReading with_repeat(SpaceReading space, const Repeat& repeat) {
  if (!repeat.is_set() || (space.names.empty() && !space.is_learnt)) return space;
  space.names.push_back(repeat.name);
  space.valid.push_back({.name = repeat.name,
                         .kind = Parameter::Kind::kChoice,
                         .values = repeat.is_list() ? repeat.values : Value::List{0}});
  return space;
}

void read_defaults(const Node* node, const SpaceReading& space, Spec& spec, Diagnostics& diagnostics) {
  if (!expect_map(node, "{lr: 0.001}, or {} for the program's own defaults", diagnostics)) return;
  spec.defaults = space.is_learnt ? node->value() : Value::map();
  if (space.is_learnt) return;
  const Node flat = with_share_entries(*node, space, diagnostics);
  for (const Node& entry : flat.children) {
    space.check_name(entry.key, entry.key_at, "'defaults'", diagnostics);
    const Parameter* parameter = space.find(entry.key);
    if (parameter == nullptr) continue;
    const Value value = entry.value();
    if (parameter->is_numeric() && (value.is_list() || value.is_map()))
      refuse(entry, "one value", "give the value that would run without tuning", diagnostics);
    if (parameter->is_numeric() && value.is_string())
      diagnostics.warn(entry.at, fmt::format("'{}' is text, while the space has numbers for it", entry.path),
                       "the program gets it as it stands");
    spec.defaults.set(entry.key, parameter->admit(value).value_or(value));
  }
  check_sums_of_shares(*node, spec, diagnostics);
  if (const std::string broken = spec.space.broken_rule(params_of_defaults(spec)); !broken.empty())
    diagnostics.error(node->at, "in 'defaults', " + broken, "change the defaults, or loosen the rule");
}

void check_repeat(const Section& top, const Spec& spec, Diagnostics& diagnostics) {
  const Node* limit = given(top["limits"], "runs");
  if (limit != nullptr && spec.limits.runs && *spec.limits.runs < std::ssize(spec.repeat.values)) {
    diagnostics.error(
        limit->at,
        fmt::format("'limits.runs' is {}, but one trial has {} runs", *spec.limits.runs, spec.repeat.values.size()),
        "raise it: it counts the runs of all trials together");
  }
  if (const Node* target = given(top["limits"], "target");
      target != nullptr && spec.objectives.size() > 1 && spec.limits.target) {
    diagnostics.error(target->at, "'limits.target' is one value, but there are several objectives",
                      "keep one objective, and write the others as 'constraints'");
  }
}

}  // namespace config

void load_study_keys(const Value& keys, Spec& spec) {
  Diagnostics diagnostics;
  Node root = node_from_value(keys);
  name_paths(root);
  const config::Section top(&root, "", keys_in(&root), diagnostics);
  const auto space = config::SpaceReading::of(spec.space);
  config::read_repeat(top["repeat"], space, spec, diagnostics);
  config::read_defaults(top["defaults"], space, spec, diagnostics);
  config::read_learn_from(top["learn_from"], spec, diagnostics);
  if (expect_map(top["limits"], "{'runs': 100}", diagnostics)) {
    const std::vector<std::string> names = {"trials", "runs", "target", "patience", "time"};
    const config::Section limits(top["limits"], "limits", names, diagnostics);
    for (const std::string& name : names) {
      const ConfigKey& key = config_key("sweep.limits." + name);
      if (const Node* node = limits[name]) key.set(spec, config::read_ordinary_value(*node, key, diagnostics));
    }
  }
  // A Study cannot interrupt its caller's trials.
  spec.limits.drain = spec.limits.time.has_value();
  config::check_repeat(top, spec, diagnostics);
  diagnostics.throw_if_errors();
}

}  // namespace trimtab
