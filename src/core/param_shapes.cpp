#include "core/param_shapes.h"

#include <algorithm>

#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

bool has_shapes(const Space& space) {
  return std::ranges::any_of(space.parameters(), [](const Parameter& one) { return one.spread || !one.nest.empty(); });
}

// The condition that places this parameter inside a nested choice, or null.
const Condition* nesting_condition(const Space& space, const Parameter& parameter) {
  const auto found = std::ranges::find_if(parameter.when, [&](const Condition& condition) {
    return parameter.name.starts_with(condition.parent + ".") &&
           !space[space.index_of(condition.parent).value_or(0)].nest.empty();
  });
  return found == parameter.when.end() ? nullptr : &*found;
}

std::string key_within(const Condition& nesting, const Parameter& parameter) {
  std::string key = parameter.name.substr(nesting.parent.size() + 1);
  const std::string option = nesting.any_of.size() == 1 ? to_text(nesting.any_of.front()) + "." : "";
  return key.starts_with(option) ? key.substr(option.size()) : key;
}

void shape_into(Value& out, const std::string& key, const Parameter& parameter, const Space& space,
                const Params& flat) {
  const Value& value = flat[parameter.name];
  const auto option = parameter.nest.empty() ? std::nullopt : parameter.from_value(value);
  if (parameter.spread && value.is_map()) {
    for (const auto& [name, member] : value.as_map()) out.set(name, member);
  } else if (option) {
    const Value& name = parameter.nest.at(static_cast<std::size_t>(*option));
    Value group = name.is_null() ? Value::map() : Value::map({{"_name", name}});
    for (const Parameter& inner : space.parameters()) {
      const Condition* nesting = flat.find(inner.name) != nullptr ? nesting_condition(space, inner) : nullptr;
      if (nesting != nullptr && nesting->parent == parameter.name)
        shape_into(group, key_within(*nesting, inner), inner, space, flat);
    }
    out.set(key, std::move(group));
  } else {
    out.set(key, value);
  }
}

const Parameter* member_of(const Space& space, const Parameter& choice, const Value& option, const std::string& key) {
  const auto found = std::ranges::find_if(space.parameters(), [&](const Parameter& inner) {
    const Condition* nesting = nesting_condition(space, inner);
    return nesting != nullptr && nesting->parent == choice.name && key_within(*nesting, inner) == key &&
           std::ranges::find(nesting->any_of, option) != nesting->any_of.end();
  });
  return found == space.parameters().end() ? nullptr : &*found;
}

// Among the options with the group's name, the first whose parameters accept the most of the group's values.
const Value* option_for(const Space& space, const Parameter& choice, const Value& group) {
  const Value* best = nullptr;
  std::ptrdiff_t most = -1;
  for (std::size_t index = 0; index < choice.nest.size(); ++index) {
    if (!group.is_map() || choice.nest[index] != group["_name"]) continue;
    const std::ptrdiff_t taken = std::ranges::count_if(group.members(), [&](const Member& member) {
      const Parameter* inner = member_of(space, choice, choice.values[index], member.key);
      return inner != nullptr && (!inner->nest.empty() || inner->from_value(member.value));
    });
    if (taken <= most) continue;
    most = taken;
    best = &choice.values[index];
  }
  return best;
}

void flatten_parameter(Params& flat, const Parameter& parameter, const Value& value, const Space& space) {
  const Value* option = option_for(space, parameter, value);
  flat.set(parameter.name, option != nullptr ? *option : value);
  if (option == nullptr) return;
  for (const auto& [key, member] : value.members()) {
    if (const Parameter* inner = member_of(space, parameter, *option, key)) {
      flatten_parameter(flat, *inner, member, space);
    } else if (key != "_name") {
      flat.set(parameter.name + "." + key, member);
    }
  }
}

Params with_shares_apart(const Space& space, const Params& gathered) {
  if (space.shares().empty() || !gathered.is_map()) return gathered;
  Params flat = Value::map();
  for (const auto& [name, value] : gathered.members()) {
    if (!value.is_map() || space.shares_named(name) == nullptr) {
      flat.set(name, value);
      continue;
    }
    for (const auto& [key, share] : value.as_map()) flat.set(std::string(name).append(".").append(key), share);
  }
  return flat;
}

bool has_groups(const Space& space) {
  return std::ranges::any_of(space.parameters(), [](const Parameter& one) { return !one.within.empty(); });
}

// `path` leads to `map`, and is empty at the top.
void take_groups_apart(const Space& space, const Value& map, const std::vector<std::string>& path, Params& flat) {
  for (const auto& [key, value] : map.members()) {
    std::vector<std::string> inner = path;
    inner.push_back(key);
    const bool is_group = value.is_map() && std::ranges::any_of(space.parameters(), [&inner](const Parameter& one) {
                            return std::ranges::mismatch(inner, one.within).in1 == inner.end();
                          });
    if (is_group) {
      take_groups_apart(space, value, inner, flat);
    } else {
      flat.set(join(inner, "."), value);
    }
  }
}

Params with_groups_apart(const Space& space, const Params& gathered) {
  if (!gathered.is_map() || !has_groups(space)) return gathered;
  Params flat = Value::map();
  take_groups_apart(space, gathered, {}, flat);
  return flat;
}

}  // namespace

Params with_groups_gathered(const Space& space, const Params& flat) {
  if (!has_groups(space)) return flat;
  Params gathered = Value::map();
  for (const auto& [name, value] : flat.members()) {
    const auto index = space.index_of(name);
    Value* group = &gathered;
    std::size_t prefix = 0;
    for (std::size_t depth = 0; index && depth < space[*index].within.size(); ++depth) {
      const std::string& key = space[*index].within[depth];
      group = (*group)[key].is_map() ? group->find(key) : &group->set(key, Value::map());
      prefix += key.size() + 1;
    }
    group->set(name.substr(prefix), value);
  }
  return gathered;
}

Params with_shares_gathered(const Space& space, const Params& flat) {
  if (space.shares().empty()) return flat;
  Params gathered = Value::map();
  for (const auto& [name, value] : flat.members()) {
    const auto index = space.index_of(name);
    const std::string whole = index ? space[*index].share_of : "";
    if (whole.empty()) {
      gathered.set(name, value);
      continue;
    }
    if (!gathered[whole].is_map()) gathered.set(whole, Value::map());
    gathered.find(whole)->set(name.substr(whole.size() + 1), value);
  }
  return gathered;
}

Params params_for_trial(const Space& space, const Params& flat) {
  if (!has_shapes(space)) return with_groups_gathered(space, with_shares_gathered(space, flat));
  Value shaped = Value::map();
  for (const auto& [name, value] : flat.members()) {
    const auto index = space.index_of(name);
    if (!index) {
      shaped.set(name, value);
    } else if (nesting_condition(space, space[*index]) == nullptr) {
      shape_into(shaped, name, space[*index], space, flat);
    }
  }
  return with_groups_gathered(space, with_shares_gathered(space, shaped));
}

Params params_for_storage(const Space& space, const Params& shaped) {
  Params apart = with_shares_apart(space, with_groups_apart(space, shaped));
  if (!has_shapes(space)) return apart;
  Params flat = Value::map();
  Value others = Value::map();
  for (const auto& [name, value] : apart.members()) {
    const auto index = space.index_of(name);
    if (index && (!space[*index].spread || space[*index].from_value(value))) {
      flatten_parameter(flat, space[*index], value, space);
    } else {
      others.set(name, value);
    }
  }
  const auto spread = std::ranges::find_if(space.parameters(), &Parameter::spread);
  if (spread != space.parameters().end() && flat.find(spread->name) == nullptr) {
    flat.set(spread->name, std::move(others));
  } else {
    for (const auto& [name, value] : others.members()) flat.set(name, value);
  }
  return flat;
}

}  // namespace trimtab
