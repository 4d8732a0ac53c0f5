#include "dialects/nni/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/objective.h"
#include "core/param_shapes.h"
#include "dialects/dialects.h"
#include "dialects/native_nodes.h"
#include "document/fields.h"

namespace trimtab {
namespace dialects::nni {
namespace {

bool is_distribution(const Node& node) { return node.find("_type") != nullptr || node.find("_value") != nullptr; }

bool holds_distribution(const Node& node) {
  return is_distribution(node) || (node.is_map() && std::ranges::any_of(node.children, holds_distribution));
}

// A map that is no distribution, but has one somewhere in it.
bool is_group(const Node& node) { return !is_distribution(node) && holds_distribution(node); }

// Reads the `_value` of a numeric type.
class RangeReader {
 public:
  RangeReader(const Node& values, std::string type, Diagnostics& diagnostics)
      : values_(values), type_(std::move(type)), diagnostics_(diagnostics) {}

  // Null after an error.
  Value read() {
    const bool is_normal = type_.ends_with("normal");
    std::vector<std::string> meanings = split(is_normal ? "mu sigma" : "low high", ' ');
    if (type_.starts_with('q')) meanings.emplace_back("q");
    if (!read_numbers(meanings)) return {};
    if (type_ == "randint") return integers();
    Value native = is_normal ? normal() : range();
    if (native.is_null()) return native;
    if (type_.find("log") != std::string::npos) native.set("log", true);
    if (meanings.size() == 2) return native;
    if (numbers_[2] <= 0) return refused("[.., .., q] with q above 0", "raise q");
    native.set("round", numbers_[2]);
    return native;
  }

 private:
  // NNI takes text such as '1e-3' for a number, and ignores surplus values.
  bool read_numbers(const std::vector<std::string>& meanings) {
    for (const Node& item : values_.children) {
      const auto number = metric_number(item.scalar);
      if (numbers_.size() == meanings.size() || !number || !std::isfinite(*number)) break;
      numbers_.push_back(*number);
    }
    const std::string expected = fmt::format("[{}]", join(meanings, ", "));
    if (numbers_.size() < meanings.size()) {
      refused("the numbers " + expected, "that is what " + type_ + " takes");
      return false;
    }
    if (values_.children.size() > meanings.size()) {
      diagnostics_.warn(values_.children[meanings.size()].at,
                        fmt::format("{} takes {}, so the rest of '{}' has no effect", type_, expected, values_.path));
    }
    return true;
  }

  Value refused(const std::string& expected, std::string hint) {
    diagnostics_.error(
        values_.at,
        fmt::format("'{}' must be {} (found {})", values_.path, expected, shortened(to_json(values_.value()))),
        std::move(hint));
    return {};
  }

  Value integers() {
    const auto bound = [this](std::size_t index) {
      const Value& written = values_.children[index].scalar;
      return written.is_whole() ? written.as_whole()
                                : static_cast<Int128>(std::clamp(std::ceil(numbers_[index]), -0x1p65, 0x1p65));
    };
    const Int128 low = bound(0);
    const Int128 high = bound(1) - 1;
    if (high < low || low < Value::kLeastWhole || high > Value::kMostWhole)
      return refused("[low, high] with low < high, both within 64 bits", "randint leaves out its upper end");
    return Value::map({{"type", "int"}, {"low", Value::whole(low)}, {"high", Value::whole(high)}});
  }

  Value range() {
    // The tuners that NNI took from hyperopt draw between the two in either order.
    if (numbers_[0] > numbers_[1]) {
      std::swap(numbers_[0], numbers_[1]);
      diagnostics_.warn(values_.at,
                        fmt::format("'{}' has its higher bound first, so the two are swapped", values_.path));
    }
    if (type_.find("log") != std::string::npos && numbers_[0] <= 0) {
      return refused("bounds above 0",
                     "those of " + type_ + " are values, not exponents: write [1e-5, 0.1], not [-5, -1]");
    }
    return Value::map({{"type", "float"}, {"low", numbers_[0]}, {"high", numbers_[1]}});
  }

  Value normal() {
    if (numbers_[1] <= 0) return refused("[mu, sigma] with sigma above 0", "for one value, use a choice");
    return Value::map({{"type", "normal"}, {"mean", numbers_[0]}, {"sd", numbers_[1]}});
  }

  const Node& values_;
  std::string type_;
  Diagnostics& diagnostics_;
  std::vector<double> numbers_;
};

// Flattens NNI's nested choices into native parameters with dotted names and conditions.
class SpaceTranslator {
 public:
  SpaceTranslator(const Node& space, Diagnostics& diagnostics)
      : diagnostics_(diagnostics), native_(empty_map(space.at)) {
    native_.path = space.path;
    for (const Node& definition : space.children) add(definition.key, definition, {});
  }

  Node take() { return std::move(native_); }

 private:
  void add(const std::string& name, const Node& definition, const Value& when) {
    if (native_.find(name) != nullptr) {
      return diagnostics_.error(definition.key_at, fmt::format("two parameters have the full name '{}'", name),
                                "rename one of them");
    }
    std::vector<const Node*> branches;
    Value native = is_group(definition) ? nested_choice(branches = {&definition}) : translate(definition, branches);
    if (native.is_null()) return;
    if (!when.is_null()) native.set("when", when);
    Node& added = native_.set(name, derived_node(native, definition));
    added.path = definition.path;
    added.key_at = definition.key_at;
    add_branches(name, branches, native["values"].items());
  }

  // Null after an error. `branches` receives the options of a nested choice.
  Value translate(const Node& definition, std::vector<const Node*>& branches) {
    if (!is_distribution(definition)) {
      if (definition.find("type") == nullptr ||
          (definition.find("low") == nullptr && definition.find("values") == nullptr))
        return Value::map({{"type", "constant"}, {"value", definition.value()}});
      diagnostics_.error(definition.key_at, fmt::format("'{}' has 'type' while others have '_type'", definition.path),
                         "use one form for the whole space");
      return {};
    }
    const Node* type = definition.find("_type");
    const Node* values = definition.find("_value");
    if (type != nullptr && !check_type(*type)) return {};
    if (type == nullptr || values == nullptr || !values->is_list() || values->children.empty()) {
      diagnostics_.error(definition.key_at,
                         fmt::format("'{}' needs a '_type', and a list that is not empty as '_value'", definition.path),
                         "write it like {_type: uniform, _value: [0, 1]}");
      return {};
    }
    if (type->spelling != "choice") return RangeReader(*values, type->spelling, diagnostics_).read();
    if (std::ranges::all_of(values->children, [](const Node& option) { return option.find("_name") != nullptr; }))
      return nested_choice(branches = values->one_or_many());
    if (const auto inner = std::ranges::find_if(values->children, holds_distribution);
        inner != values->children.end()) {
      diagnostics_.warn(inner->at,
                        fmt::format("nothing is drawn within '{}': the trial gets it as it stands", inner->path),
                        "for a nested choice, make every option a map with a '_name'");
    }
    return Value::map({{"type", "choice"}, {"values", values->value()}});
  }

  bool check_type(const Node& type) {
    static const std::vector<std::string> kTypes =
        split("choice randint uniform quniform loguniform qloguniform normal qnormal lognormal qlognormal", ' ');
    if (std::ranges::count(kTypes, type.spelling) > 0) return true;
    if (is_listed(type.spelling, "layer_choice input_choice mutable_layer")) {
      diagnostics_.error(
          type.at, fmt::format("the _type '{}' is for architecture search, which trimtab does not do", type.spelling),
          "write the alternatives as a choice, and have the script build the one that it is given");
    } else {
      diagnostics_.error(type.at, fmt::format("there is no _type {}", found(type)),
                         suggest_name(type.spelling, kTypes, "use one of"));
    }
    return false;
  }

  // Options may share a `_name`, and then are told apart by their positions.
  static Value nested_choice(const std::vector<const Node*>& branches) {
    Value::List names;
    Value::List values;
    for (const Node* branch : branches) {
      const Value name = branch->find("_name") != nullptr ? branch->find("_name")->value() : Value();
      const bool is_taken = std::ranges::find(names, name) != names.end();
      values.push_back(is_taken         ? Value(fmt::format("{}#{}", to_text(name), names.size()))
                       : name.is_null() ? "group"
                                        : name);
      names.push_back(name);
    }
    return Value::map(
        {{"type", "choice"}, {"values", values}, {"nest", Value(names) == Value(values) ? Value(true) : Value(names)}});
  }

  // A parameter that several branches define alike becomes one, so that what is learnt in one serves the others.
  void add_branches(const std::string& parent, const std::vector<const Node*>& branches, const Value::List& options) {
    for (std::size_t own = 0; own < branches.size(); ++own) {
      for (const Node& definition : branches[own]->children) {
        if (definition.key == "_name") continue;
        const std::string text = to_json(definition.value());
        const std::string prefix = to_text(options[own]) + ".";
        Value::List sharers;
        bool is_shared = !definition.key.starts_with(prefix);
        for (std::size_t other = 0; other < branches.size(); ++other) {
          const Node* namesake = branches[other]->find(definition.key);
          if (namesake != nullptr) sharers.push_back(options[other]);
          is_shared = is_shared && (namesake == nullptr || to_json(namesake->value()) == text);
        }
        if (is_shared && sharers.front() != options[own]) continue;
        add(fmt::format("{}.{}{}", parent, is_shared ? "" : prefix, definition.key), definition,
            Value::map({{parent, is_shared ? Value(sharers) : Value::list({options[own]})}}));
      }
    }
  }

  Diagnostics& diagnostics_;
  Node native_;
};

Value distribution(const std::string& type, Value values) {
  return Value::map({{"_type", type}, {"_value", std::move(values)}});
}

Value written_range(const Parameter& range) {
  using Kind = Parameter::Kind;
  const std::string scale = range.log ? "log" : "";
  if (range.kind == Kind::kInt && range.spacing() == 1) {
    const Int128 end = std::min(range.high_value().as_whole() + 1, Value::kMostWhole);
    return distribution("randint", Value::list({range.low_value(), Value::whole(end)}));
  }
  Value numbers = range.kind == Kind::kNormal
                      ? Value::list({range.mean, range.sd})
                      : Value::list({range.low_value().as_number(), range.high_value().as_number()});
  if (range.step > 0) numbers.push(range.step);
  return distribution((range.step > 0 ? "q" : "") + scale + (range.kind == Kind::kNormal ? "normal" : "uniform"),
                      std::move(numbers));
}

// Gives each nested choice the definitions of all that is active under one of its options, and lets params_for_trial
// sort them in.
Value written(const Space& space, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::kConstant) return parameter.values.front();
  if (parameter.is_numeric()) return written_range(parameter);
  if (parameter.nest.empty()) return distribution("choice", parameter.values);
  Value::List branches;
  for (const Value& option : parameter.values) {
    Params flat = Value::map({{parameter.name, option}});
    for (const Parameter& inner : space.parameters()) {
      const auto holds = [&](const Condition& when) {
        return when.parent == parameter.name && std::ranges::count(when.any_of, option) > 0;
      };
      if (inner.name.starts_with(parameter.name + ".") && std::ranges::any_of(inner.when, holds))
        flat.set(inner.name, written(space, inner));
    }
    // The choice is delivered here as if it were nested in no other.
    std::vector<Parameter> parameters = space.parameters();
    parameters[space.index_of(parameter.name).value_or(0)].when.clear();
    branches.push_back(params_for_trial(Space(std::move(parameters)), flat)[parameter.name]);
  }
  return parameter.nest.front().is_null() ? branches.front() : distribution("choice", branches);
}

}  // namespace

bool is_space(const Node& space) {
  return space.is_map() &&
         std::ranges::any_of(space.children, [](const Node& one) { return one.find("_type") != nullptr; });
}

Node translate_space(const Node& space, Diagnostics& diagnostics) { return SpaceTranslator(space, diagnostics).take(); }

}  // namespace dialects::nni

Value native_space(const Value& space) {
  Node node = node_from_value(space);
  if (!dialects::nni::is_space(node)) return space;
  name_paths(node, "space");
  Diagnostics diagnostics;
  const Node native = dialects::nni::translate_space(node, diagnostics);
  diagnostics.throw_if_errors();
  return native.value();
}

Value space_in_nni_form(const Space& space) {
  Value all = Value::map();
  for (const Parameter& parameter : space.parameters()) {
    const auto holds = [&](const Condition& when) {
      return parameter.name.starts_with(when.parent + ".") &&
             !space[space.index_of(when.parent).value_or(0)].nest.empty();
    };
    if (std::ranges::none_of(parameter.when, holds)) all.set(parameter.name, dialects::nni::written(space, parameter));
  }
  return all;
}

}  // namespace trimtab
