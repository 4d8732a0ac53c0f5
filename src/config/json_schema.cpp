#include "config/json_schema.h"

#include <algorithm>

#include "config/component_reader.h"
#include "core/config_keys.h"
#include "document/fields.h"

namespace trimtab {
namespace config {
namespace {

Value of_type(const char* type) { return Value::map({{"type", type}}); }
Value any_of(Value::List forms) { return Value::map({{"anyOf", std::move(forms)}}); }
Value having(std::string_view key) { return Value::map({{"type", "object"}, {"required", Value::list({key})}}); }
Value defined_as(const std::string& name) { return Value::map({{"$ref", "#/definitions/" + name}}); }
Value map_of(Value entry) { return Value::map({{"type", "object"}, {"additionalProperties", std::move(entry)}}); }
Value text_like(const std::string& pattern) { return Value::map({{"type", "string"}, {"pattern", pattern}}); }

// Unlike `anyOf`, this form lets an editor say what is wrong with the form that was meant.
Value either(Value condition, Value then, Value otherwise = true) {
  return Value::map({{"if", std::move(condition)}, {"then", std::move(then)}, {"else", std::move(otherwise)}});
}

// trimtab reads any scalar as text, and a key without a value as absent.
Value any_text() { return Value::map({{"type", Value::list({"string", "number", "boolean"})}}); }
Value or_null(Value form) { return any_of({std::move(form), of_type("null")}); }

Value one_word_of(const std::vector<std::string>& words) {
  Value allowed = Value::list_of(words);
  for (const std::string& word : words) {
    if (const auto number = parse_integer(word)) allowed.push(*number);
  }
  return Value::map({{"enum", std::move(allowed)}});
}

Value bounded(const char* type, const ConfigKey& key) {
  Value form = of_type(type);
  if (key.least) form.set("minimum", *key.least);
  if (key.most) form.set("maximum", *key.most);
  return form;
}

Value quantity(ConfigKey key, const std::string& pattern) {
  key.least = key.least.value_or(0);
  return any_of({bounded("number", key), text_like(pattern)});
}

Value form_of(const ConfigKey& key);

Value section_form(const ConfigKey& section) {
  Value properties = Value::map();
  Value required = Value::list();
  for (const ConfigKey& key : section.keys) {
    Value& property = properties.set(key.name, Value::map({{"description", key.help}}));
    const bool takes_null = !key.is(ConfigKey::kRequired);
    property.set("anyOf", takes_null ? Value::list({form_of(key), of_type("null")}) : Value::list({form_of(key)}));
    if (key.is(ConfigKey::kRequired)) required.push(key.name);
  }
  return Value::map(
      {{"type", "object"}, {"properties", properties}, {"required", required}, {"additionalProperties", false}});
}

// A list with a least value holds numbers.
Value list_form(const ConfigKey& key) {
  Value form = Value::map({{"type", "array"}, {"minItems", 1}});
  if (key.least) form.set("items", Value::map({{"type", "number"}, {"minimum", *key.least}}));
  return form;
}

Value single_form(const ConfigKey& key) {
  switch (key.kind) {
    case ConfigKey::Kind::kAny: break;
    case ConfigKey::Kind::kNothing: return of_type("null");
    case ConfigKey::Kind::kFlag: return of_type("boolean");
    case ConfigKey::Kind::kText: return key.words.empty() ? any_text() : one_word_of(key.words);
    case ConfigKey::Kind::kWhole: return bounded("integer", key);
    case ConfigKey::Kind::kNumber: return bounded("number", key);
    case ConfigKey::Kind::kDuration: return quantity(key, duration_pattern());
    case ConfigKey::Kind::kSize: return quantity(key, size_pattern());
    case ConfigKey::Kind::kList: return list_form(key);
    case ConfigKey::Kind::kMap: return of_type("object");
    case ConfigKey::Kind::kSection: return section_form(key);
    case ConfigKey::Kind::kSpecial: return defined_as(key.name);
  }
  return true;
}

Value form_of(const ConfigKey& key) {
  Value form = single_form(key);
  if (key.is(ConfigKey::kLiftable)) form = any_of({form, one_word_of({"none"})});
  if (key.is(ConfigKey::kOrText)) form = either(of_type("object"), form, any_text());
  if (!key.is(ConfigKey::kSeveral)) return form;
  // The word null is a fine argument for a program.
  Value list = Value::map({{"items", key.name == "command" ? or_null(form) : form}});
  if (key.is(ConfigKey::kRequired)) list.set("minItems", 1);
  if (key.name == "objective") form = either(one_word_of({"none"}), true, form);
  return either(of_type("array"), list, form);
}

// A map whose key `tag` says which of the sections it is.
Value tagged(const std::string& tag, const std::vector<ConfigKey>& sections) {
  Value cases = Value::list();
  Value names = Value::list();
  for (const ConfigKey& section : sections) {
    Value condition = having(tag);
    condition.set("properties", Value::map({{tag, Value::map({{"const", section.name}})}}));
    cases.push(either(condition, section_form(section)));
    names.push(section.name);
  }
  Value form = having(tag);
  form.set("properties", Value::map({{tag, Value::map({{"enum", names}})}}));
  form.set("allOf", cases);
  return form;
}

Value component_form(std::string_view what, std::span<const ComponentSchema> schemas) {
  const std::string tag = name_key(what);
  std::vector<ConfigKey> sections;
  std::vector<std::string> complete_names;
  std::vector<ComponentSchema> known(schemas.begin(), schemas.end());
  if (what == "scheduler" && find_schema(schemas, "none") == nullptr) known.push_back({.name = "none"});
  for (const ComponentSchema& schema : known) {
    ConfigKey& section =
        sections.emplace_back(ConfigKey{.name = schema.name, .keys = {{tag, ConfigKey::Kind::kText, schema.help}}});
    std::ranges::transform(schema.options, std::back_inserter(section.keys), key_for);
    if (std::ranges::none_of(schema.options, &OptionSchema::required)) complete_names.push_back(schema.name);
  }
  Value long_form = tagged(tag, sections);
  // A class of the user's own needs no name.
  if (const auto own = std::ranges::find(sections, "python", &ConfigKey::name); own != sections.end()) {
    Value nameless = having("python");
    nameless.set("not", having(tag));
    long_form = either(nameless, section_form(*own), long_form);
  }
  return either(of_type("object"), long_form, one_word_of(complete_names));
}

Value program_form(const ConfigKey& section) {
  Value form = section_form(section);
  form.set("anyOf", Value::list({having("command"), having("function")}));
  return form;
}

ConfigKey without_sweep_keys(ConfigKey section) {
  for (ConfigKey& key : section.keys) {
    const bool is_for_sweeps = key.is(ConfigKey::kSweepOnly) || key.name == "space";
    key = is_for_sweeps ? ConfigKey{key.name, ConfigKey::Kind::kNothing, "Only for a step with a space"}
                        : without_sweep_keys(key);
  }
  return section;
}

Value special_forms(const Schemas& schemas) {
  Value literal = having("value");
  literal.set("maxProperties", 1);
  const Value parameter = either(of_type("object"), tagged("type", config_key("parameter").keys),
                                 either(of_type("array"), Value::map({{"minItems", 1}})));
  const ConfigKey& step = config_key("step");
  Value has_space = having("space");
  has_space.set("properties", Value::map({{"space", of_type("object")}}));
  return Value::map(
      {{"space", map_of(parameter)},
       {"search", component_form("search", schemas.searchers)},
       {"scheduler", component_form("scheduler", schemas.schedulers)},
       {"executor", component_form("executor", schemas.executors)},
       {"workers",
        any_of({bounded("integer", config_key("sweep.resources.workers")), text_like(R"(\$\{\{\s*params\.)")})},
       {"env", map_of(or_null(any_text()))},
       {"learn_from", either(of_type("object"), section_form(config_key("source")), any_text())},
       {"patterns", map_of(any_text())},
       {"inputs", map_of(either(of_type("object"), either(literal, true, section_form(config_key("input")))))},
       {"argument", Value::map({{"type", Value::list({"string", "object"})}})},
       {"when", Value::map({{"type", Value::list({"string", "object"})}})},
       {"nest", Value::map({{"type", Value::list({"boolean", "array"})}})},
       {"steps", map_of(either(has_space, program_form(step), program_form(without_sweep_keys(step))))}});
}

}  // namespace
}  // namespace config

Value json_schema(const Schemas& schemas) {
  Value sweep = config::program_form(config_key("sweep"));
  sweep.set("allOf", Value::list({config::any_of({config::having("space"), config::having("function")})}));
  // The address names the draft. Nothing fetches it.
  return Value::map({{"$schema", "http://json-schema.org/draft-07/schema#"},
                     {"title", "A trimtab sweep or pipeline"},
                     {"if", config::having("steps")},
                     {"then", config::section_form(config_key("pipeline"))},
                     {"else", std::move(sweep)},
                     {"definitions", config::special_forms(schemas)}});
}

}  // namespace trimtab
