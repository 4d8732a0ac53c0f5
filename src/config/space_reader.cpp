#include "config/space_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/parameter_reader.h"
#include "config/rules_reader.h"
#include "config/sweep_reader.h"
#include "core/error.h"
#include "core/json.h"
#include "core/region.h"
#include "document/document.h"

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
  if (std::ranges::count(reading.valid, entry.key, &Parameter::share_of) > 0) {
    diagnostics.error(entry.key_at, fmt::format("'when' cannot depend on '{}', which is a map of shares", entry.key),
                      fmt::format(R"(write an expression, such as when: "{}.NAME > 0.5")", entry.key));
  }
  const Parameter* parent = reading.find(entry.key);
  if (parent == nullptr) return std::nullopt;
  if (!parent->count()) {
    diagnostics.error(
        entry.key_at,
        fmt::format("'when' cannot depend on '{}', which is {} and so never hits one value", entry.key,
                    parent->describe()),
        fmt::format(R"(depend on a choice, an int, or a float with a 'step'; or write when: "{} > 0.5")", entry.key));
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

// For each parameter by its written name, the written names of those that its `when` names.
using ParentNames = std::map<std::string, std::vector<std::string>>;

// Reads the `when` of one entry of the space into its parameters, and returns the parents' written names.
std::vector<std::string> read_when(const Node& entry, SpaceReading& reading, Diagnostics& diagnostics) {
  const Node* when = given(&entry, "when");
  std::vector<std::string> parents;
  std::vector<Condition> conditions;
  std::string text;
  if (when != nullptr && when->scalar.is_string()) {
    const Expression expression = read_expression(*when, reading, diagnostics).value_or(Expression());
    text = expression.text;
    for (const std::size_t parent : expression.parameters) parents.push_back(reading.valid[parent].written_name());
  } else if (expect_map(when, R"({optimizer: sgd}, or like "layers >= 3")", diagnostics)) {
    for (const Node& clause : when->children) {
      if (auto condition = read_condition(clause, reading, diagnostics)) conditions.push_back(std::move(*condition));
    }
    parents = names_by(conditions, &Condition::parent);
  }
  for (Parameter& parameter : reading.valid) {
    if (when == nullptr || parameter.written_name() != entry.key) continue;
    parameter.when = conditions;
    parameter.when_expression = text;
  }
  return parents;
}

// Follows conditions from the last name of `trail`. On reaching the first again, returns true with the cycle in it.
bool find_cycle(const ParentNames& parents, std::vector<std::string>& trail, std::set<std::string_view>& visited) {
  for (const std::string& parent : parents.at(trail.back())) {
    if (!visited.insert(parent).second) continue;
    trail.push_back(parent);
    if (trail.back() == trail.front() || find_cycle(parents, trail, visited)) return true;
    trail.pop_back();
  }
  return false;
}

void check_cycles(const Node& node, const ParentNames& parents, Diagnostics& diagnostics) {
  std::vector<std::string> reported;
  for (const Node& entry : node.children) {
    std::vector<std::string> trail{entry.key};
    std::set<std::string_view> visited;
    if (std::ranges::count(reported, entry.key) > 0 || !find_cycle(parents, trail, visited)) continue;
    diagnostics.error(given(&entry, "when") != nullptr ? entry.find("when")->key_at : entry.key_at,
                      "these 'when' conditions form a cycle: " + join(trail, " -> "), "remove one of them");
    reported.insert(reported.end(), trail.begin(), trail.end());
  }
}

// A share is known by its dotted name, which nothing else may have.
void add_parameters(const Node& space, const Node& entry, SpaceReading& reading, Diagnostics& diagnostics) {
  for (Parameter& parameter : read_parameter(entry, diagnostics)) {
    if (!parameter.share_of.empty()) {
      if (space.find(parameter.name) != nullptr || reading.find(parameter.name) != nullptr) {
        diagnostics.error(entry.key_at, fmt::format("the share '{}' has the name of another parameter", parameter.name),
                          "rename one of the two");
      }
      reading.names.push_back(parameter.name);
    }
    reading.valid.push_back(std::move(parameter));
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
    const std::string& name = space[index].written_name();
    if (space.when_expression(index) != nullptr && !space.region().may_be_active(index)) {
      diagnostics.warn(node.find(name)->find("when")->key_at,
                       fmt::format("parameter '{}' is never active: no point of the space meets its 'when'", name),
                       "change that, or the parameters that it names");
    }
    for (const auto& [parent, values] : required[index]) {
      if (!values.empty()) continue;
      diagnostics.warn(
          node.find(name)->find("when")->key_at,
          fmt::format("parameter '{}' is never active: no value of '{}' meets its conditions", name, parent),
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

Params read_point(const Node& written, const SpaceReading& reading, Diagnostics& diagnostics) {
  if (reading.is_learnt) return written.value();
  const std::size_t errors_before = diagnostics.error_count();
  const Node node = with_share_entries(written, reading, diagnostics);
  Params point = Value::map();
  for (const Node& entry : node.children) {
    reading.check_name(entry.key, entry.key_at, "'" + node.path + "'", diagnostics);
    const Parameter* parameter = reading.find(entry.key);
    if (parameter == nullptr || (entry.is_null() && parameter->is_conditional() && !parameter->from_value({})))
      continue;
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

SpaceReading SpaceReading::of(const Space& whole) {
  SpaceReading reading{whole.names(), whole.parameters(), whole};
  for (const Space::Shares& shares : whole.shares()) reading.names.push_back(whole[shares.first].share_of);
  return reading;
}

const Parameter* SpaceReading::find(std::string_view name) const {
  const auto match = std::ranges::find(valid, name, &Parameter::name);
  return match == valid.end() ? nullptr : &*match;
}

bool SpaceReading::check_name(std::string_view name, const Position& at, std::string_view where,
                              Diagnostics& diagnostics) const {
  if ((names.empty() && !is_learnt) || std::ranges::count(names, name) > 0) return true;
  if (is_learnt) {
    diagnostics.error(at, fmt::format("{} names '{}', but the sweep has no 'space'", where, shortened(name)),
                      "a function that asks for its values has them only once it runs, so use the value there");
    return false;
  }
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
    add_parameters(*node, entry, reading, diagnostics);
  }
  ParentNames parents;
  for (const Node& entry : node->children) parents[entry.key] = read_when(entry, reading, diagnostics);
  check_cycles(*node, parents, diagnostics);
  if (diagnostics.error_count() == errors_before) {
    warn_of_unmet_conditions(*node, reading.space.emplace(reading.valid), diagnostics);
  }
  return reading;
}

Node with_share_entries(const Node& point, const SpaceReading& reading, Diagnostics& diagnostics) {
  Node flat = point;
  flat.children.clear();
  for (const Node& entry : point.children) {
    const auto share = std::ranges::find(reading.valid, entry.key, &Parameter::share_of);
    if (share == reading.valid.end() || entry.key.empty()) {
      flat.children.push_back(entry);
    } else if (!(entry.is_null() && share->is_conditional()) &&
               expect_map(&entry, "{web: 0.7, code: 0.3}", diagnostics)) {
      for (const Node& inner : entry.children) flat.children.emplace_back(inner).key = entry.key + "." + inner.key;
    }
  }
  return flat;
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

Space load_space(const Value& space, const Value& rules) {
  Diagnostics diagnostics;
  Node node = node_from_value(space);
  name_paths(node, "space");
  auto reading = config::read_space(&node, diagnostics);
  Node rules_node = node_from_value(rules);
  name_paths(rules_node, "rules");
  config::read_rules(rules.is_null() ? nullptr : &rules_node, reading, diagnostics);
  diagnostics.throw_if_errors();
  return std::move(reading.space).value_or(Space());
}

Params parse_assignments(const Space& space, const std::vector<std::string>& assignments, bool is_learnt) {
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
    } else if (space.shares_named(name) != nullptr || (is_learnt && !space.index_of(name))) {
      params.set(name, read_argument(trim(assignment.substr(equals + 1))).value());
    } else if (reading.check_name(name, at, "this", diagnostics) && reading.find(name) != nullptr) {
      params.set(name, config::value_for(*reading.find(name), assignment.substr(equals + 1)));
    }
  }
  diagnostics.throw_if_errors();
  return params;
}

}  // namespace trimtab
