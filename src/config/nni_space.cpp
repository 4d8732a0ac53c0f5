#include "config/nni_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/json.h"
#include "core/objective.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr double kMostListedValues = 10'000;

// NNI takes text such as '1e-3' for a number, and ignores surplus values.
std::vector<double> numbers_of(const Value::List& values, const std::vector<std::string>& meanings) {
  std::vector<double> numbers;
  for (std::size_t index = 0; index < meanings.size(); ++index) {
    const auto number = index < values.size() ? metric_number(values[index]) : std::nullopt;
    if (!number || !std::isfinite(*number)) {
      throw InputError(
          fmt::format("'_value' must be the numbers [{}] (found {})", join(meanings, ", "), to_json(values)));
    }
    if (meanings[index] == "q" && *number <= 0) {
      throw InputError(fmt::format("q must be above 0 (found {})", format_number(*number)));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

Value choice_of(Value values) { return Value::map({{"type", "choice"}, {"values", std::move(values)}}); }

Value integers(const Value::List& values) {
  const std::vector<double> ends = numbers_of(values, {"low", "high"});
  if (std::ceil(ends[1]) <= std::ceil(ends[0]) || std::max(-ends[0], ends[1]) > 0x1p53) {
    throw InputError(fmt::format(
        "randint leaves out its upper end, so it needs low < high, both within 2^53 (found {})", to_json(values)));
  }
  return Value::map(
      {{"type", "int"}, {"low", std::llround(std::ceil(ends[0]))}, {"high", std::llround(std::ceil(ends[1])) - 1}});
}

// NNI rounds to a multiple of q and then clips, so a bound that is no multiple can be a value of its own.
Value quantised(const Value::List& values, bool log) {
  const std::vector<double> numbers = numbers_of(values, {"low", "high", "q"});
  const double low = numbers[0];
  const double high = numbers[1];
  const double q = numbers[2];
  const auto is_multiple = [q](double bound) { return std::abs(std::remainder(bound, q)) <= 1e-9 * q; };
  if (low >= high || (is_multiple(low) && is_multiple(high))) {
    return Value::map({{"type", "float"}, {"low", low}, {"high", high}, {"step", q}, {"log", log}});
  }
  if (log || (high - low) / q > kMostListedValues) {
    throw InputError(fmt::format("the bounds must be multiples of q (found {}); use [{}, {}, {}], or a choice",
                                 to_json(values), format_number(std::ceil(low / q) * q),
                                 format_number(std::floor(high / q) * q), format_number(q)));
  }
  const Parameter grid{.low = std::round(low / q) * q, .high = (std::round(high / q) + 0.5) * q, .step = q};
  const bool whole = low == std::round(low) && high == std::round(high) && q == std::round(q);
  Value options = Value::list();
  for (std::uint64_t index = 0; index < grid.count().value_or(0); ++index) {
    const double option = std::clamp(grid.nth(index), low, high);
    options.push(whole ? Value(std::llround(option)) : Value(option));
  }
  return choice_of(std::move(options));
}

Value numeric(const std::string& type, const Value::List& values) {
  const bool log = type.find("log") != std::string::npos;
  if (type == "randint") return integers(values);
  if (type == "quniform" || type == "qloguniform") return quantised(values, log);
  if (type == "uniform" || type == "loguniform") {
    const std::vector<double> ends = numbers_of(values, {"low", "high"});
    return Value::map({{"type", "float"}, {"low", ends[0]}, {"high", ends[1]}, {"log", log}});
  }
  const bool stepped = type == "qnormal" || type == "qlognormal";
  if (!stepped && type != "normal" && type != "lognormal") {
    const std::vector<std::string> types = {"choice",      "randint", "uniform", "quniform",  "loguniform",
                                            "qloguniform", "normal",  "qnormal", "lognormal", "qlognormal"};
    const auto meant = closest_word(type, types);
    throw InputError(fmt::format("there is no _type '{}' ({})", type,
                                 meant ? "did you mean '" + *meant + "'?" : "use " + join(types, ", ")));
  }
  const std::vector<double> numbers =
      stepped ? numbers_of(values, {"mu", "sigma", "q"}) : numbers_of(values, {"mu", "sigma"});
  Value normal = Value::map({{"type", "normal"}, {"mean", numbers[0]}, {"sd", numbers[1]}, {"log", log}});
  if (stepped) normal.set("step", numbers[2]);
  return normal;
}

bool is_nested(const Value& definition) {
  const Value& options = definition["_value"];
  return definition["_type"] == "choice" && options.is_list() && !options.as_list().empty() &&
         std::ranges::all_of(options.as_list(), [](const Value& option) { return option.find("_name") != nullptr; });
}

Value branch_names(const Value::List& branches) {
  Value::List names;
  for (const Value& branch : branches) {
    if (std::ranges::find(names, branch["_name"]) != names.end()) {
      throw InputError(fmt::format("two options have the _name {}; give each its own", to_json(branch["_name"])));
    }
    names.push_back(branch["_name"]);
  }
  return names;
}

Value native_definition(const Value& definition) {
  if (definition.find("_type") == nullptr && definition.find("_value") == nullptr) {
    if (definition.find("type") != nullptr)
      throw InputError("it has 'type' while others have '_type'; use one form for the whole space");
    return Value::map({{"type", "constant"}, {"value", definition}});
  }
  const Value& values = definition["_value"];
  if (!definition["_type"].is_string() || !values.is_list()) {
    throw InputError(fmt::format("it needs a '_type' and a list as '_value' (found {})", to_json(definition)));
  }
  if (is_nested(definition)) return choice_of(branch_names(values.as_list()));
  return definition["_type"] == "choice" ? choice_of(values)
                                         : numeric(definition["_type"].as_string(), values.as_list());
}

}  // namespace

bool NniSpace::is_nni_form(const Value& space) {
  return space.is_map() && std::ranges::any_of(space.as_map(), [](const Member& member) {
           return member.value.find("_type") != nullptr;
         });
}

NniSpace::NniSpace(const Value& space) {
  for (const auto& [key, definition] : space.members()) add({.name = key, .key = key}, definition);
  if (!problems_.empty()) throw InputError(join(problems_, "\n"));
}

void NniSpace::add(Entry entry, const Value& definition) {
  try {
    if (native_.find(entry.name) != nullptr) throw InputError("a nested parameter has the same full name; rename one");
    Value native = native_definition(definition);
    if (!entry.branches.empty()) native.set("when", Value::map({{entry.parent, entry.branches}}));
    native_.set(entry.name, std::move(native));
  } catch (const InputError& error) {
    problems_.push_back(printable(fmt::format("parameter '{}': {}", entry.name, error.what())));
    return;
  }
  entry.nested = is_nested(definition);
  entries_.push_back(entry);
  if (entry.nested) add_branches(entry.name, definition["_value"].as_list());
}

// A parameter that several branches define alike becomes one, so that what is learnt in one serves the others.
void NniSpace::add_branches(const std::string& parent, const Value::List& branches) {
  for (const Value& branch : branches) {
    for (const auto& [key, definition] : branch.as_map()) {
      if (key == "_name" || find(parent, branch["_name"], key) != nullptr) continue;
      Entry entry{.name = fmt::format("{}.{}", parent, key), .key = key, .parent = parent};
      for (const Value& other : branches) {
        const Value* namesake = other.find(key);
        if (namesake == nullptr) continue;
        if (*namesake == definition) {
          entry.branches.push_back(other["_name"]);
        } else {
          entry.name = fmt::format("{}.{}.{}", parent, to_text(branch["_name"]), key);
        }
      }
      add(std::move(entry), definition);
    }
  }
}

const NniSpace::Entry* NniSpace::find(const std::string& parent, const Value& branch, const std::string& key) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.parent == parent && entry.key == key &&
           (parent.empty() || std::ranges::find(entry.branches, branch) != entry.branches.end());
  });
  return found == entries_.end() ? nullptr : &*found;
}

Params NniSpace::nest(const Params& flat) const {
  Value nested = Value::map();
  nest_into(nested, "", flat);
  return nested;
}

void NniSpace::nest_into(Value& out, const std::string& parent, const Params& flat) const {
  for (const Entry& entry : entries_) {
    const Value* value = entry.parent == parent ? flat.find(entry.name) : nullptr;
    if (value == nullptr) continue;
    Value own = entry.nested ? Value::map({{"_name", *value}}) : *value;
    if (entry.nested) nest_into(own, entry.name, flat);
    out.set(entry.key, std::move(own));
  }
}

Params NniSpace::flatten(const Params& nested) const {
  Params flat = Value::map();
  flatten_into(flat, "", nested);
  return flat;
}

void NniSpace::flatten_into(Params& flat, const std::string& parent, const Value& nested) const {
  for (const auto& [key, value] : nested.members()) {
    if (key == "_name" && !parent.empty()) continue;
    const Entry* entry = find(parent, nested["_name"], key);
    if (entry == nullptr) {
      flat.set(parent.empty() ? key : fmt::format("{}.{}", parent, key), value);
    } else if (entry->nested && value.is_map()) {
      flat.set(entry->name, value["_name"]);
      flatten_into(flat, entry->name, value);
    } else {
      flat.set(entry->name, value);
    }
  }
}

}  // namespace trimtab
