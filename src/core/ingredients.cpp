#include "core/ingredients.h"

#include <set>

#include "core/json.h"

namespace trimtab {
namespace {

Value images_of(const Spec& spec) {
  std::set<std::string> images;
  for (const Component& executor : spec.executors) {
    if (!executor.options["image"].is_null()) images.insert(to_text(executor.options["image"]));
  }
  return images.empty() ? Value() : Value(join(std::vector(images.begin(), images.end()), " "));
}

// `passes` is left out: it settles what the trials have reported already, and makes none of that untrue.
Value objectives_of(const Spec& spec) {
  Spec plain{.objectives = spec.objectives};
  for (Objective& objective : plain.objectives) objective = {objective.metric, objective.goal, objective.take};
  return to_value(plain)["objective"];
}

}  // namespace

Value declared_ingredients(const Spec& spec) {
  const Value stored = to_value(spec);
  const Value& workers = stored["resources"]["workers"];
  const bool is_sweep = !spec.is_plain_step();
  Value ingredients = Value::map({{"command", stored["command"]},
                                  {"env", stored["env"]},
                                  {"setup", stored["setup"]},
                                  {"image", images_of(spec)},
                                  {"workers", workers == 1 ? Value() : workers},
                                  {"patterns", stored["metrics"]["patterns"]}});
  for (const Protocol& protocol : all_protocols()) {
    if (protocol.traits.in_fingerprint)
      ingredients.set(protocol.name, spec.protocols.has(protocol.name) ? Value(true) : Value());
  }
  ingredients.set("template", spec.template_document);
  ingredients.set("objective", is_sweep ? objectives_of(spec) : Value());
  ingredients.set("params_format", is_sweep ? stored["params_format"] : Value());
  return ingredients;
}

Value constants_of(const Space& space) {
  Value constants = Value::map();
  for (const Parameter& parameter : space.parameters()) {
    if (parameter.values.size() == 1) constants.set(parameter.name, parameter.values.front());
  }
  return constants;
}

}  // namespace trimtab
