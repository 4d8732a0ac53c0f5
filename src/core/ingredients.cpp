#include "core/ingredients.h"

#include <algorithm>
#include <set>

#include "core/config_keys.h"
#include "core/json.h"
#include "core/stored_spec.h"

namespace trimtab {
namespace {

Value images_of(const Spec& spec) {
  std::set<std::string> images;
  for (const Component& executor : spec.executors) {
    if (!executor.options["image"].is_null()) images.insert(to_text(executor.options["image"]));
  }
  return images.empty() ? Value() : Value(join(std::vector(images.begin(), images.end()), " "));
}

// `passes` is left out: it says how to sum up what trials have reported, and makes none of their reports untrue.
Value objectives_of(const Spec& spec) {
  std::vector<Objective> objectives = spec.objectives;
  for (Objective& objective : objectives) objective = {objective.metric, objective.goal, objective.take};
  return stored_spec::write(objectives);
}

// A key at its default is null, so that a new key changes no fingerprint. The oldest keys count whatever they hold.
Value ingredient_of(const ConfigKey& key, const Spec& spec) {
  if (key.is(ConfigKey::kSweepOnly) && spec.is_plain_step()) return {};
  if (key.name == "objective") return objectives_of(spec);
  if (key.name == "template") return spec.template_document;
  const bool always_counts = std::ranges::count(split("command env setup patterns params_format", ' '), key.name) > 0;
  const Value value = key.get(spec);
  return always_counts || value != key.get(Spec()) ? value : Value();
}

}  // namespace

Value declared_ingredients(const Spec& spec) {
  // Fingerprints depend on the order of these ingredients. Newer keys follow them, and need no entry here.
  Value ingredients;
  for (const char* name : {"command", "env", "setup", "image", "workers", "patterns"}) ingredients.set(name, {});
  for (const Protocol& protocol : all_protocols()) {
    if (protocol.traits.in_fingerprint) ingredients.set(protocol.name, {});
  }
  for (const char* name : {"template", "objective", "params_format"}) ingredients.set(name, {});

  ingredients.set("image", images_of(spec));
  for (const ConfigKey* key : sweep_keys_with(ConfigKey::kAffectsResults)) {
    if (key->get && !key->is(ConfigKey::kNamesFiles)) ingredients.set(key->name, ingredient_of(*key, spec));
  }
  return ingredients;
}

std::string key_of_ingredient(const std::string& name) {
  for (const ConfigKey* key : sweep_keys_with(ConfigKey::kAffectsResults)) {
    if (key->name == name) return key->path;
  }
  return "executor." + name;
}

}  // namespace trimtab
