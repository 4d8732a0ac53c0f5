#include "config/changed_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/component_reader.h"
#include "config/overrides.h"
#include "config/sweep_reader.h"
#include "core/json.h"

namespace trimtab {
namespace config {
namespace {

// A stored duration counts milliseconds, but a bare number in a config file counts seconds.
Value written_duration(const Value& stored) { return stored.is_null() ? stored : to_text(stored) + "ms"; }

Value written_component(const Component& component, std::string_view what, std::span<const ComponentSchema> known) {
  Value written = component.options;
  if (const ComponentSchema* schema = find_schema(known, component.name)) {
    for (const OptionSchema& option : schema->options) {
      Value* given = written.find(option.name);
      if (given != nullptr && option.type == OptionSchema::Type::kDuration) *given = written_duration(*given);
    }
  }
  written.set(name_key(what), component.name);
  return written;
}

Value written_key(const ConfigKey& key, const Spec& spec, const Schemas& schemas) {
  if (key.path == "search") return written_component(spec.search, key.name, schemas.searchers);
  if (key.path == "scheduler") return written_component(spec.scheduler, key.name, schemas.schedulers);
  // Without the word, the default number of trials would apply.
  if (key.path == "limits.trials" && !spec.limits.trials) return "none";
  if (key.get) return key.kind == ConfigKey::Kind::kDuration ? written_duration(key.get(spec)) : key.get(spec);
  Value section = Value::map();
  for (const ConfigKey& inner : key.keys) section.set(inner.name, written_key(inner, spec, schemas));
  return section;
}

// The spec's settings as a config file would give them.
Value written_settings(const Spec& spec, const Schemas& schemas) {
  Value settings;
  for (const ConfigKey* key : sweep_keys_with(ConfigKey::kSettable))
    settings.set(key->name, written_key(*key, spec, schemas));
  return settings;
}

// Reports an assignment to a key of the file that is no setting, and returns whether it did.
bool refuse_fixed_key(const std::string& assignment, const std::vector<std::string>& settings,
                      Diagnostics& diagnostics) {
  const std::string name = assignment.substr(0, assignment.find_first_of(".="));
  const std::vector<ConfigKey>& keys = config_key("sweep").keys;
  const auto key = std::ranges::find(keys, name, &ConfigKey::name);
  if (key == keys.end() || key->is(ConfigKey::kSettable)) return false;
  const auto affects_results = [](const ConfigKey& one) { return one.is(ConfigKey::kAffectsResults); };
  diagnostics.error({.source = &diagnostics.add_source("", assignment)},
                    fmt::format("'{}' cannot be set here: {}", name,
                                affects_results(*key) || std::ranges::any_of(key->keys, affects_results)
                                    ? "it changes what the results mean"
                                    : "it is taken up when a run starts"),
                    "change it in the file and run again; `set` takes " + join(settings, ", "));
  return true;
}

std::vector<std::string> warnings_about(const Spec& spec, const Schemas& schemas) {
  Diagnostics diagnostics;
  warn_of_ineffective_settings({}, spec, schemas, diagnostics);
  return diagnostics.warnings();
}

}  // namespace

std::vector<std::string> changed_settings(const Spec& before, const Spec& after, const Schemas& schemas) {
  std::vector<std::string> assignments;
  const auto compare = [&assignments](const std::string& key, const Value& old_value, const Value& new_value) {
    if (old_value != new_value) assignments.push_back(key + "=" + to_text(new_value));
  };
  const Value old_settings = written_settings(before, schemas);
  const Value new_settings = written_settings(after, schemas);
  for (const auto& [name, setting] : new_settings.members()) {
    if (!setting.is_map()) {
      compare(name, old_settings[name], setting);
      continue;
    }
    for (const auto& [key, value] : setting.members())
      compare(fmt::format("{}.{}", name, key), old_settings[name][key], value);
  }
  return assignments;
}

}  // namespace config

Spec apply_settings(const Spec& spec, const std::vector<std::string>& assignments, const Schemas& schemas,
                    std::vector<std::string>* warnings) {
  Diagnostics diagnostics;
  Node root = node_from_value(config::written_settings(spec, schemas));
  const std::vector<std::string> keys = keys_in(&root);
  for (const std::string& assignment : assignments) {
    if (!config::refuse_fixed_key(assignment, keys, diagnostics)) config::apply_override(root, assignment, diagnostics);
  }
  name_paths(root);
  Spec changed = spec;
  config::read_settings(config::Section(&root, "", keys, diagnostics), schemas, config::SpaceReading::of(spec.space),
                        changed, diagnostics);
  diagnostics.throw_if_errors();
  if (warnings != nullptr) {
    const std::vector<std::string> old = config::warnings_about(spec, schemas);
    for (std::string& warning : config::warnings_about(changed, schemas)) {
      if (std::ranges::count(old, warning) == 0) warnings->push_back(std::move(warning));
    }
  }
  return changed;
}

}  // namespace trimtab
