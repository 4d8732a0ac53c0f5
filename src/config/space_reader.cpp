#include "config/space_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/parameter_reader.h"
#include "config/sweep_reader.h"
#include "core/error.h"
#include "core/json.h"

namespace trimtab {
namespace config {
namespace {

bool lists_too_many(const Node* list, Diagnostics& diagnostics) {
  constexpr std::size_t kMostChoices = 10'000;
  if (list == nullptr || list->children.size() <= kMostChoices) return false;
  diagnostics.error(
      list->at, fmt::format("'{}' lists {} values, and may list {}", list->path, list->children.size(), kMostChoices),
      "tune an index into them, of 'type: int'");
  return true;
}

std::optional<Condition> read_condition(const Node& entry, const SpaceReading& reading, Diagnostics& diagnostics) {
  if (lists_too_many(&entry, diagnostics)) return std::nullopt;
  if (!reading.check_name(entry.key, entry.key_at, "'when'", diagnostics)) return std::nullopt;
  const Parameter* parent = reading.find(entry.key);
  if (parent == nullptr) return std::nullopt;
  if (!parent->count()) {
    diagnostics.error(entry.key_at,
                      fmt::format("'when' cannot depend on '{}', which is {} and so never hits one value", entry.key,
                                  parent->describe()),
                      "depend on a choice, an int, or a float with a 'step'");
    return std::nullopt;
  }
  // A list is one value where the parent offers that very list.
  const std::vector<const Node*> items = parent->from_value(entry.value()) ? std::vector{&entry} : entry.one_or_many();
  if (items.empty()) refuse(entry, "a value or a list of values", "list those that make it active", diagnostics);
  Condition condition{.parent = entry.key};
  for (const Node* item : items) {
    // Pinning a parent to a constant for a while should not force the user to take its children out.
    if (parent->kind == Parameter::Kind::kConstant || check_value(*parent, *item, diagnostics)) {
      condition.any_of.push_back(item->value());
    }
  }
  return condition;
}

using ParametersByName = std::map<std::string_view, const Parameter*>;

// Follows conditions from the last name of `trail`. On reaching the first again, returns true with the cycle in it.
bool find_cycle(const ParametersByName& parameters, std::vector<std::string>& trail,
                std::set<std::string_view>& visited) {
  const auto parameter = parameters.find(trail.back());
  if (parameter == parameters.end()) return false;
  for (const Condition& condition : parameter->second->when) {
    if (!visited.insert(condition.parent).second) continue;
    trail.push_back(condition.parent);
    if (trail.back() == trail.front() || find_cycle(parameters, trail, visited)) return true;
    trail.pop_back();
  }
  return false;
}

void check_cycles(const Node& node, const SpaceReading& reading, Diagnostics& diagnostics) {
  ParametersByName parameters;
  for (const Parameter& parameter : reading.valid) parameters.emplace(parameter.name, &parameter);
  std::vector<std::string> reported;
  for (const Parameter& parameter : reading.valid) {
    std::vector<std::string> trail{parameter.name};
    std::set<std::string_view> visited;
    if (std::ranges::count(reported, parameter.name) > 0 || !find_cycle(parameters, trail, visited)) continue;
    diagnostics.error(node.find(parameter.name)->find("when")->key_at,
                      "these 'when' conditions form a cycle: " + join(trail, " -> "), "remove one of them");
    reported.insert(reported.end(), trail.begin(), trail.end());
  }
}

// What it takes for one parameter to be active: for each of its ancestors, the values that the ancestor may have.
using RequiredValues = std::map<std::string, std::vector<Value>>;

void narrow(RequiredValues& required, const std::string& name, const std::vector<Value>& values) {
  std::erase_if(required.emplace(name, values).first->second,
                [&values](const Value& value) { return std::ranges::find(values, value) == values.end(); });
}

std::vector<RequiredValues> required_values(const Space& space) {
  std::vector<RequiredValues> all(space.size());
  for (const std::size_t index : space.parents_first()) {
    for (const Condition& condition : space[index].when) {
      const std::size_t parent = space.index_of(condition.parent).value_or(0);
      narrow(all[index], condition.parent, condition.any_of);
      if (!space[parent].is_numeric()) narrow(all[index], condition.parent, space[parent].values);
      for (const auto& [name, values] : all[parent]) narrow(all[index], name, values);
    }
  }
  return all;
}

void warn_of_unmet_conditions(const Node& node, const Space& space, Diagnostics& diagnostics) {
  const std::vector<RequiredValues> required = required_values(space);
  for (std::size_t index = 0; index < space.size(); ++index) {
    for (const auto& [parent, values] : required[index]) {
      if (!values.empty()) continue;
      diagnostics.warn(node.find(space[index].name)->find("when")->key_at,
                       fmt::format("parameter '{}' is never active: no value of '{}' meets its conditions",
                                   space[index].name, parent),
                       fmt::format("change its 'when' or 'space.{}'", parent));
    }
  }
}

// Gives the point the parents that its parameters need, or reports why it cannot.
void settle_parents(const Node& node, const Space& space, Params& point, Diagnostics& diagnostics) {
  const std::vector<RequiredValues> required = required_values(space);
  for (const Node& entry : node.children) {
    if (point.find(entry.key) == nullptr) continue;
    for (const auto& [parent, values] : required[space.index_of(entry.key).value_or(0)]) {
      const Value* given = point.find(parent);
      if (given == nullptr && values.size() == 1) {
        point.set(parent, values[0]);
      } else if (given == nullptr || std::ranges::find(values, *given) == values.end()) {
        diagnostics.error(entry.key_at,
                          fmt::format("'{}' is active only when '{}' is among {} (found {})", entry.key, parent,
                                      shortened(to_json(values)), given != nullptr ? to_json(*given) : "none"),
                          fmt::format("give '{}' such a value, or leave '{}' out", parent, entry.key));
      }
    }
  }
}

Params read_point(const Node& node, const SpaceReading& reading, Diagnostics& diagnostics) {
  const std::size_t errors_before = diagnostics.error_count();
  Params point = Value::map();
  for (const Node& entry : node.children) {
    reading.check_name(entry.key, entry.key_at, "'" + node.path + "'", diagnostics);
    const Parameter* parameter = reading.find(entry.key);
    if (parameter == nullptr || (entry.is_null() && !parameter->when.empty() && !parameter->from_value({}))) continue;
    if (check_value(*parameter, entry, diagnostics)) point.set(entry.key, entry.value());
  }
  if (!reading.space || diagnostics.error_count() > errors_before) return point;
  settle_parents(node, *reading.space, point, diagnostics);
  if (diagnostics.error_count() > errors_before) return point;
  try {
    Random fill(0);
    const Params whole = reading.space->complete(point, &fill);
    for (auto& [name, value] : point.as_map()) value = whole[name];
  } catch (const InputError& error) {
    diagnostics.error(node.at, fmt::format("in '{}', {}", node.path, error.what()), "change it, or the space");
  }
  return point;
}

}  // namespace

const Parameter* SpaceReading::find(std::string_view name) const {
  const auto match = std::ranges::find(valid, name, &Parameter::name);
  return match == valid.end() ? nullptr : &*match;
}

bool SpaceReading::check_name(std::string_view name, const Position& at, std::string_view where,
                              Diagnostics& diagnostics) const {
  if (names.empty() || std::ranges::count(names, name) > 0) return true;
  diagnostics.error(at, fmt::format("{} names '{}', which is not in the space", where, shortened(name)),
                    suggest_name(name, names, "the space has"));
  return false;
}

SpaceReading read_space(const Node* node, Diagnostics& diagnostics) {
  constexpr std::size_t kMostParameters = 2000;
  constexpr std::string_view kExample = "{lr: {type: float, low: 1e-5, high: 0.1, log: true}, optimizer: [adam, sgd]}";
  SpaceReading reading;
  if (!expect_map(node, kExample, diagnostics)) return reading;
  const std::size_t errors_before = diagnostics.error_count();
  if (node->children.size() > kMostParameters) {
    diagnostics.error(
        node->at, fmt::format("the space has {} parameters, and may have {}", node->children.size(), kMostParameters),
        "move those that are not tuned into a 'template'");
    return reading;
  }
  if (node->children.empty()) {
    refuse(*node, "a map of one or more parameters", fmt::format("write it like {}", kExample), diagnostics);
  }
  for (const Node& entry : node->children) {
    reading.names.push_back(entry.key);
    if (lists_too_many(entry.is_list() ? &entry : entry.find("values"), diagnostics)) continue;
    warn_of_lookalike_values(entry, diagnostics);
    if (auto parameter = read_parameter(entry, diagnostics)) reading.valid.push_back(std::move(*parameter));
  }
  for (const Node& entry : node->children) {
    const Node* when = given(&entry, "when");
    if (!expect_map(when, "{optimizer: sgd}", diagnostics)) continue;
    const auto parameter = std::ranges::find(reading.valid, entry.key, &Parameter::name);
    for (const Node& clause : when->children) {
      auto condition = read_condition(clause, reading, diagnostics);
      if (condition && parameter != reading.valid.end()) parameter->when.push_back(std::move(*condition));
    }
  }
  check_cycles(*node, reading, diagnostics);
  if (diagnostics.error_count() == errors_before) {
    warn_of_unmet_conditions(*node, reading.space.emplace(reading.valid), diagnostics);
  }
  return reading;
}

std::vector<Params> read_points(const Node* node, const SpaceReading& space, Diagnostics& diagnostics) {
  std::vector<Params> points;
  for (const Node* item : items_in(node)) {
    if (!expect_map(item, "{lr: 0.01, optimizer: adam}", diagnostics)) continue;
    points.push_back(read_point(*item, space, diagnostics));
  }
  return points;
}

}  // namespace config

Space load_space(const Value& space) {
  Diagnostics diagnostics;
  Node node = node_from_value(space);
  name_paths(node, "space");
  auto reading = config::read_space(&node, diagnostics);
  diagnostics.throw_if_errors();
  return std::move(reading.space).value_or(Space());
}

Params parse_assignments(const Space& space, const std::vector<std::string>& assignments) {
  Diagnostics diagnostics;
  const auto reading = config::SpaceReading::of(space);
  Params params = Value::map();
  for (const std::string& assignment : assignments) {
    const Position at{.source = &diagnostics.add_source("", assignment)};
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (equals == std::string::npos) {
      diagnostics.error(at, "a parameter is given as NAME=VALUE", "write it like lr=0.01, without spaces");
    } else if (params.find(name) != nullptr) {
      diagnostics.error(at, fmt::format("'{}' is given twice", name), "keep one of the two");
    } else if (reading.check_name(name, at, "this", diagnostics) && reading.find(name) != nullptr) {
      params.set(name, config::value_for(*reading.find(name), assignment.substr(equals + 1)));
    }
  }
  diagnostics.throw_if_errors();
  return params;
}

}  // namespace trimtab
