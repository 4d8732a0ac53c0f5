#include "config/component_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sweep_reader.h"
#include "core/json.h"

namespace trimtab {
namespace config {
namespace {

using Type = OptionSchema::Type;

Value read_parameter_names(const Node& node, const SpaceReading& space, Diagnostics& diagnostics) {
  Value texts = Value::list();
  for (const Node* item : node.one_or_many()) {
    const auto text = read_text(item, diagnostics);
    if (!text) continue;
    space.check_name(*text, item->at, "'" + node.path + "'", diagnostics);
    texts.push(*text);
  }
  return texts;
}

Value read_option(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics);

Value read_entries(const Node& node, const OptionSchema& option, const SpaceReading& space, Diagnostics& diagnostics) {
  const std::vector<std::string> keys = names_by(option.fields, &OptionSchema::name);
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
    case Type::kParameterNames: return read_parameter_names(node, space, diagnostics);
    case Type::kPoints: return read_points(&node, space, diagnostics);
    case Type::kMap: return expect_map(&node, "{name: value}", diagnostics) ? node.value() : Value();
    case Type::kEntries: return read_entries(node, option, space, diagnostics);
    default: return read_ordinary_value(node, key_for(option), diagnostics);
  }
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

ConfigKey key_for(const OptionSchema& option) {
  ConfigKey key{
      .name = option.name, .help = option.help, .least = option.min, .most = option.max, .words = option.choices};
  const auto take = [&key](ConfigKey::Kind kind, unsigned flags = 0) {
    key.kind = kind;
    key.flags = flags;
  };
  switch (option.type) {
    case Type::kBool: take(ConfigKey::Kind::kFlag); break;
    case Type::kInt: take(ConfigKey::Kind::kWhole); break;
    case Type::kNumber: take(ConfigKey::Kind::kNumber); break;
    case Type::kText: take(ConfigKey::Kind::kText); break;
    case Type::kTextList:
    case Type::kParameterNames: take(ConfigKey::Kind::kText, ConfigKey::kSeveral); break;
    case Type::kPoints: take(ConfigKey::Kind::kMap, ConfigKey::kSeveral); break;
    case Type::kDuration: take(ConfigKey::Kind::kDuration); break;
    case Type::kMap: take(ConfigKey::Kind::kMap); break;
    case Type::kEntries: take(ConfigKey::Kind::kSection, ConfigKey::kSeveral | ConfigKey::kOrText); break;
  }
  if (option.type == Type::kDuration) key.least = key.most = std::nullopt;
  if (option.required) key.flags |= ConfigKey::kRequired;
  std::ranges::transform(option.fields, std::back_inserter(key.keys), key_for);
  if (!key.keys.empty()) key.keys.front().flags |= ConfigKey::kRequired;
  return key;
}

std::optional<Component> read_component(const Node* node, std::string_view what,
                                        std::span<const ComponentSchema> schemas, const SpaceReading& space,
                                        Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  const ComponentSchema no_scheduler{.name = "none"};
  std::vector<std::string> names = names_by(schemas, &ComponentSchema::name);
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
