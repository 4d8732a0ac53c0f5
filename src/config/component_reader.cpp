#include "config/component_reader.h"

#include <fmt/core.h>

#include "config/load.h"
#include "core/json.h"
#include "document/fields.h"

namespace trimtab {
namespace config {
namespace {

using Type = OptionSchema::Type;

Value within_bounds(const Node& node, const OptionSchema& option, Value number, Diagnostics& diagnostics) {
  if (number.is_null()) return number;
  const bool below = option.min && number.as_number() < *option.min;
  if (!below && !(option.max && number.as_number() > *option.max)) return number;
  refuse(node, below ? "at least " + format_number(*option.min) : "at most " + format_number(*option.max),
         fmt::format("{} it ({}: {})", below ? "raise" : "lower", option.name, option.help), diagnostics);
  return {};
}

Value read_texts(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics) {
  Value texts = Value::list();
  for (const Node* item : node.one_or_many()) {
    const auto text = read_text(item, diagnostics);
    if (!text) continue;
    if (option.type == Type::kParameterNames) space.check_name(*text, item->at, "'" + node.path + "'", diagnostics);
    texts.push(*text);
  }
  return texts;
}

Value read_option(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics);

Value read_entries(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics) {
  std::vector<std::string> keys;
  keys.reserve(option.fields.size());
  for (const OptionSchema& field : option.fields) keys.push_back(field.name);
  Value entries = Value::list();
  for (const Node* item : node.one_or_many()) {
    const Section section(item, option.name, keys, diagnostics);
    Value entry = Value::map();
    for (const OptionSchema& field : option.fields) {
      const Node* given = section[field.name];
      if (field.name == keys.front()) given = item->is_map() ? section.require(field.name, field.help) : item;
      if (given != nullptr) entry.set(field.name, read_option(*given, field, space, diagnostics));
    }
    entries.push(std::move(entry));
  }
  return entries;
}

// Null after an error.
Value read_option(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics) {
  if (option.required && node.is_list() && node.children.empty()) {
    refuse(node, "a list of one or more entries", option.help, diagnostics);
    return {};
  }
  switch (option.type) {
    case Type::kBool: return read_flag(&node, diagnostics);
    case Type::kInt: return within_bounds(node, option, read_integer(&node, diagnostics), diagnostics);
    case Type::kNumber: return within_bounds(node, option, read_number(&node, diagnostics), diagnostics);
    case Type::kText:
      return option.choices.empty() ? read_text(&node, diagnostics) : read_word(&node, option.choices, diagnostics);
    case Type::kTextList:
    case Type::kParameterNames: return read_texts(node, option, space, diagnostics);
    case Type::kPoints: return read_points(&node, space, diagnostics);
    case Type::kDuration: return read_duration(&node, diagnostics);
    case Type::kMap: return expect_map(&node, "{name: value}", diagnostics) ? node.value() : Value();
    case Type::kEntries: return read_entries(node, option, space, diagnostics);
  }
  return {};
}

// An option min_X may not exceed its max_X.
void check_pairs(const Section& section, const Value& options, Diagnostics& diagnostics) {
  for (const auto& [name, least] : options.members()) {
    if (!name.starts_with("min_") || !least.is_number()) continue;
    const std::string partner = "max_" + name.substr(4);
    if (!options[partner].is_number() || least.as_number() <= options[partner].as_number()) continue;
    refuse(*section[name], fmt::format("at most '{}', which is {}", partner, to_text(options[partner])),
           "lower it, or raise the other", diagnostics);
  }
}

Value read_options(const Node& node, std::string_view what, const ComponentSchema& schema, const SpaceReading& space,
                   Diagnostics& diagnostics) {
  std::vector<std::string> keys{name_key(what)};
  for (const OptionSchema& option : schema.options) keys.push_back(option.name);
  const Section section(&node, what, keys, diagnostics);
  Value options = Value::map();
  for (const OptionSchema& option : schema.options) {
    if (const Node* given = section[option.name]) {
      if (Value value = read_option(*given, option, space, diagnostics); !value.is_null()) {
        options.set(option.name, std::move(value));
      }
    } else if (option.required && !section.attempts(option.name)) {
      diagnostics.error(node.at, fmt::format("{} '{}' needs the option '{}'", what, schema.name, option.name),
                        fmt::format("write {0}: {{{1}: {2}, {3}: ...}} ({3}: {4})", what, name_key(what), schema.name,
                                    option.name, option.help));
    }
  }
  check_pairs(section, options, diagnostics);
  return options;
}

}  // namespace

std::optional<Component> read_component(const Node* node, std::string_view what,
                                        std::span<const ComponentSchema> schemas, const SpaceReading& space,
                                        Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  const ComponentSchema no_scheduler{.name = "none"};
  std::vector<std::string> names;
  for (const ComponentSchema& schema : schemas) names.push_back(schema.name);
  if (what == "scheduler" && find_schema(schemas, "none") == nullptr) names.emplace_back("none");

  if (const ComponentSchema* own = node->find(name_key(what)) == nullptr ? find_schema(schemas, "python") : nullptr;
      own != nullptr && node->find("python") != nullptr) {
    return Component{own->name, read_options(*node, what, *own, space, diagnostics)};
  }
  const Node* name_node = node->is_scalar() ? node : node->find(name_key(what));
  if (name_node == nullptr) {
    refuse(*node, fmt::format("a name, or a map with '{}' and options", name_key(what)),
           fmt::format("write {}: {{{}: NAME, ...}}, where NAME is one of {}", what, name_key(what), join(names, ", ")),
           diagnostics);
    return std::nullopt;
  }
  const auto name = read_word(name_node, names, diagnostics);
  if (!name) return std::nullopt;
  const ComponentSchema* schema = find_schema(schemas, *name);
  return Component{*name, read_options(*node, what, schema != nullptr ? *schema : no_scheduler, space, diagnostics)};
}

}  // namespace config

Component load_component(const Value& given, std::string_view what, std::span<const ComponentSchema> schemas,
                         const Space& space) {
  Diagnostics diagnostics;
  Node node = node_from_value(given.is_null() && what == "scheduler" ? "none" : given);
  name_paths(node, std::string(what));
  auto component = config::read_component(&node, what, schemas, config::SpaceReading::of(space), diagnostics);
  diagnostics.throw_if_errors();
  return std::move(component).value_or(Component{});
}

}  // namespace trimtab
