#include "config/parameter_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/sweep_reader.h"
#include "config/synonyms.h"
#include "core/json.h"
#include "document/document.h"

namespace trimtab::config {
namespace {

constexpr const char* kRangeExample = "{type: float, low: 0, high: 1}";
constexpr const char* kWholeNumbers = "a whole number from -2^63 to 2^64 - 1";

// For a node that holds one of kWholeNumbers, which may be written like 1e18.
Int128 whole_of(const Node& node) {
  return node.scalar.is_whole() ? node.scalar.as_whole() : static_cast<Int128>(node.scalar.as_number());
}

// An integer with more digits than fit has been read as the nearest float.
void refuse_overlong_integers(const Node& node, Diagnostics& diagnostics) {
  for (const Node& child : node.children) refuse_overlong_integers(child, diagnostics);
  if (node.scalar.type() != Value::Type::kFloat || node.spelling.find_first_not_of("+-0123456789") != std::string::npos)
    return;
  refuse(node, kWholeNumbers, "put it in quotes to pass its digits as text, or add .0 for a float", diagnostics);
}

std::string log_hint(const Parameter& range) {
  constexpr double kLargestExponent = 300;
  if (range.low == 0) {
    return fmt::format("use a positive bound such as {}, or remove 'log: true'; bounds are values, not exponents",
                       range.kind == Parameter::Kind::kInt ? "1" : "1e-6");
  }
  if (range.low < -kLargestExponent || std::abs(range.high) > kLargestExponent) {
    return "bounds are values, not exponents; make both positive, or remove 'log: true'";
  }
  const auto bounds = [&range](double base) {
    return fmt::format("low: {}, high: {}", format_number(std::pow(base, range.low)),
                       format_number(std::pow(base, range.high)));
  };
  return fmt::format("bounds are values, not exponents: for these powers of 10 write {}; for powers of e, {}",
                     bounds(10), bounds(std::exp(1)));
}

// Reads the long form of a numeric parameter.
class TypedReader {
 public:
  TypedReader(const Node& node, const std::string& type, Diagnostics& diagnostics)
      : node_(node), diagnostics_(diagnostics), section_(&node, "parameter." + type, diagnostics) {}

  void read_range(Parameter& range) {
    const auto low = number(section_.require("low", "give the smallest value, as in low: 1"), range);
    const auto high = number(section_.require("high", "give the largest value, as in high: 10"), range);
    read_scale(range);
    read_beta(range);
    if (!low || !high) return;
    range.low = *low;
    range.high = *high;
    const bool is_int = range.kind == Parameter::Kind::kInt;
    if (range.log && std::min(*low, *high) <= 0) {
      const Node& bound = *section_[*low <= 0 ? "low" : "high"];
      diagnostics_.error(bound.at,
                         fmt::format("parameter '{}' is on a log scale, so '{}' must be above 0 (found {})", range.name,
                                     bound.key, found(bound)),
                         log_hint(range));
    } else if (is_int ? whole_of(*section_["low"]) > whole_of(*section_["high"]) : *low > *high) {
      refuse(*section_["high"], "at least 'low', which is " + found(*section_["low"]), "swap the two", diagnostics_);
    } else if (!std::isfinite(range.log ? *high / *low : *high - *low)) {
      refuse(*section_["high"], "near enough to 'low' that the range does not overflow",
             "narrow the range; bounds are values, not exponents", diagnostics_);
    } else {
      if (is_int) range.set_whole_bounds(whole_of(*section_["low"]), whole_of(*section_["high"]));
      if (range.step > 0 && !range.rounded && !range.wide) check_grid(range);
    }
  }

  void read_normal(Parameter& normal) {
    constexpr double kFarthestDraw = 9;  // in standard deviations
    constexpr double kLargestLog = 700;
    const auto mean = number(section_.require("mean", "give the centre, as in mean: 0"), normal);
    const auto sd = positive(section_.require("sd", "give the standard deviation, as in sd: 1"), normal);
    read_scale(normal);
    if (!mean || !sd) return;
    normal.mean = *mean;
    normal.sd = *sd;
    const double reach = std::abs(*mean) + (kFarthestDraw * *sd);
    if (normal.log ? reach <= kLargestLog : std::isfinite(reach)) return;
    diagnostics_.error(section_[std::abs(*mean) > kLargestLog ? "mean" : "sd"]->at,
                       fmt::format("values of parameter '{}' would overflow (found mean {} and sd {})", normal.name,
                                   format_number(*mean), format_number(*sd)),
                       normal.log
                           ? "with 'log: true', mean and sd are exponents of e, unlike bounds, which are values: "
                             "for values around 1000 write mean: 6.9"
                           : "use smaller numbers");
  }

 private:
  std::optional<double> number(const Node* field, const Parameter& parameter) {
    const auto given = read_number(field, diagnostics_);
    if (!given || parameter.kind != Parameter::Kind::kInt) return given;
    if (*given != std::round(*given)) {
      refuse(*field, "a whole number", "round it, or use 'type: float'", diagnostics_);
    } else if (field->key == "step" && std::abs(*given) >= kLargestWhole) {
      refuse(*field, "within 2^53 of zero", "use a smaller number", diagnostics_);
    } else if (!field->scalar.is_whole() && (*given <= -0x1p63 || *given >= 0x1p64)) {
      refuse(*field, kWholeNumbers, "use a smaller number", diagnostics_);
    } else {
      return given;
    }
    return std::nullopt;
  }

  std::optional<double> positive(const Node* field, const Parameter& parameter) {
    const auto given = number(field, parameter);
    if (!given || *given > 0) return given;
    refuse(*field, "above 0", field->key == "step" ? "raise it, or leave it out" : "raise it", diagnostics_);
    return std::nullopt;
  }

  void read_scale(Parameter& parameter) {
    parameter.log = read_flag(section_["log"], diagnostics_).value_or(false);
    const Node* grid = nullptr;
    for (const char* key : {"step", "round", "multiple_of"}) {
      const Node* node = section_[key];
      if (node == nullptr) continue;
      if (grid != nullptr) {
        diagnostics_.error(node->key_at, fmt::format("'{}' and '{}' exclude each other", key, grid->key),
                           "keep one of the two");
      }
      grid = node;
    }
    parameter.rounded = grid != nullptr && grid->key != "step";
    parameter.unclipped = grid != nullptr && grid->key == "multiple_of";
    parameter.step = positive(grid, parameter).value_or(0);
  }

  void read_beta(Parameter& range) {
    constexpr double kLargestShape = 1e6;
    const Node* shapes = section_["beta"];
    if (shapes == nullptr) return;
    for (const Node& shape : shapes->children) range.beta.push_back(positive(&shape, range).value_or(1));
    if (!shapes->is_list() || range.beta.size() != 2 || std::ranges::max(range.beta) > kLargestShape)
      refuse(*shapes, "a list of two numbers up to 1e6", "write it like [2, 5]", diagnostics_);
  }

  void check_grid(const Parameter& range) {
    const auto count = range.count();
    if (!count) {
      refuse(*section_["step"], "large enough that its values can be counted", "raise it, or leave it out",
             diagnostics_);
      return;
    }
    const double last = range.nth(*count - 1);
    if (range.high - last <= range.step * 1e-6) return;
    diagnostics_.warn(
        section_["high"]->at,
        fmt::format("'{}.high' ({}) is never reached: steps of {} from {} end at {}", node_.path,
                    found(*section_["high"]), format_number(range.step), format_number(range.low), format_number(last)),
        fmt::format("set it to {} or {}, or change 'low' or 'step'", format_number(last),
                    format_number(last + range.step)));
  }

  const Node& node_;
  Diagnostics& diagnostics_;
  Section section_;
};

void read_choices(const Node* list, Parameter& choice, Diagnostics& diagnostics) {
  choice.kind = Parameter::Kind::kChoice;
  if (list == nullptr) return;
  if (!list->is_list() || list->children.empty()) {
    refuse(*list, "a list of one or more values", "write it like [adam, sgd]", diagnostics);
    return;
  }
  for (const Node& option : list->children) {
    Value value = option.value();
    refuse_overlong_integers(option, diagnostics);
    if (std::ranges::none_of(choice.values, [&value](const Value& other) { return identical(other, value); })) {
      choice.values.push_back(std::move(value));
    } else {
      diagnostics.warn(option.at, fmt::format("repeating {} in '{}' has no effect", found(option), list->path),
                       "remove it; 'weights' makes one value likelier than another");
    }
  }
}

void read_weights(const Node* list, Parameter& choice, Diagnostics& diagnostics) {
  if (list == nullptr) return;
  double sum = 0;
  for (const Node& weight : list->children) {
    sum += choice.weights.emplace_back(read_number(&weight, diagnostics).value_or(1));
    if (choice.weights.back() <= 0) refuse(weight, "above 0", "remove a value that is never to be drawn", diagnostics);
  }
  if (!list->is_list() || choice.weights.size() != choice.values.size() || !std::isfinite(sum))
    refuse(*list, "a list with a number for each of the different values", "write it like [0.8, 0.2]", diagnostics);
}

void read_within(const Node* node, Parameter& parameter, Diagnostics& diagnostics) {
  for (const Node* key : items_in(node)) parameter.within.push_back(read_text(key, diagnostics).value_or(""));
  const std::string prefix = join(parameter.within, ".") + ".";
  if (parameter.within.empty() || (parameter.name.starts_with(prefix) && parameter.name != prefix)) return;
  refuse(*node, "the first parts of the parameter's name", "for 'adam.lr', write within: adam", diagnostics);
}

void read_shape(const Section& section, Parameter& choice, Diagnostics& diagnostics) {
  const Node* nest = section["nest"];
  if (nest != nullptr && nest->is_list()) {
    choice.nest = nest->value().as_list();
    if (choice.nest.size() != choice.values.size())
      refuse(*nest, "true, or a list with a name for each value", "", diagnostics);
  } else if (read_flag(nest, diagnostics).value_or(false)) {
    choice.nest = choice.values;
  }
  choice.spread = read_flag(section["spread"], diagnostics).value_or(false);
  if (choice.spread && (!choice.nest.empty() || !std::ranges::all_of(choice.values, &Value::is_map))) {
    diagnostics.error(section["spread"]->key_at, "'spread' needs values that are maps, and excludes 'nest'",
                      "write it like values: [{lr: 0.1, optimizer: sgd}, {lr: 0.01}]");
  }
}

// Text such as "1e-5..1e-1" or "uniform(0, 1)" is a valid constant, but hardly meant as one.
bool looks_like_range(const Node& node) {
  const std::string& text = node.spelling;
  if (!node.plain || !node.scalar.is_string()) return false;
  const std::size_t dots = text.find("..");
  if (dots != std::string::npos && parse_number(trim(text.substr(0, dots)))) return true;
  return std::ranges::any_of(split("uniform( randint( choice( range( normal( interval(", ' '),
                             [&text](const std::string& call) { return text.find(call) != std::string::npos; });
}

void read_constant(const Node& node, Parameter& constant, Diagnostics& diagnostics) {
  constant.kind = Parameter::Kind::kConstant;
  constant.values = {node.value()};
  refuse_overlong_integers(node, diagnostics);
  if (node.is_null() && node.spelling.empty()) {
    diagnostics.error(node.key_at, fmt::format("parameter '{}' has no value", constant.name),
                      fmt::format("give a constant, a list of choices or a range such as {}", kRangeExample));
  } else if (looks_like_range(node)) {
    diagnostics.warn(node.at, fmt::format("parameter '{}' is the constant text {}", constant.name, found(node)),
                     fmt::format("a range is written like {}; put text in quotes", kRangeExample));
  }
}

std::string missing_type_hint(const Node& node) {
  const auto has = [&node](std::string_view key) { return node.find(key) != nullptr; };
  if (has("_type")) return fmt::format("'_type' and '_value' are another tool's keys; write it like {}", kRangeExample);
  for (const Node& child : node.children) {
    const KeyGuess guess = guess_key(child.key, "parameter", std::vector<std::string>{"type"});
    if (guess.key == "type") return fmt::format("it has '{}'; {}", child.key, guess.hint);
  }
  if (has("low") || has("high") || has("min") || has("max")) return "add 'type: float' or 'type: int'";
  if (has("values") || has("choices")) return "add 'type: choice'";
  if (has("names")) return "add 'type: shares'";
  if (has("mean")) return "add 'type: normal'";
  return fmt::format(
      "name nested parameters with dots, as in '{}.{}'; a map meant as it stands is written "
      "{{type: constant, value: {{...}}}}",
      node.key, node.children.empty() ? "lr" : node.children[0].key);
}

std::vector<std::string> read_share_names(const Node& node, Diagnostics& diagnostics) {
  constexpr std::size_t kMostShares = 1000;
  const Section section(&node, "parameter.shares", diagnostics);
  if (const Node* argument = section["argument"]; argument != nullptr && argument->is_map())
    refuse(*argument, "an option's name or a pattern with {value}", "the value is the map of shares", diagnostics);
  const Node* list = section.require("names", "list them, as in names: [web, code, books]");
  if (list == nullptr) return {};
  if (!list->is_list() || list->children.size() < 2 || list->children.size() > kMostShares) {
    refuse(*list, fmt::format("a list of 2 to {} names", kMostShares), "write it like [web, code, books]", diagnostics);
    return {};
  }
  std::vector<std::string> names;
  for (const Node& item : list->children) {
    const auto name = read_text(&item, diagnostics);
    if (!name) continue;
    if (name->empty() || trim(*name) != *name || printable(*name) != *name) {
      refuse(item, "a name without control characters or spaces at its ends", "", diagnostics);
    } else if (std::ranges::count(names, *name) > 0) {
      diagnostics.error(item.at, fmt::format("'{}' has the name {} twice", list->path, found(item)), "remove one");
    }
    names.push_back(*name);
  }
  return names;
}

void read_typed(const Node& node, Parameter& parameter, Diagnostics& diagnostics) {
  if (node.find("type") == nullptr) {
    diagnostics.error(node.key_at, fmt::format("parameter '{}' has no 'type'", node.key), missing_type_hint(node));
    return;
  }
  const auto type = read_word(node.find("type"), config_key("parameter").key_names(), diagnostics);
  if (!type) return;
  if (type == "float" || type == "int") {
    parameter.kind = type == "int" ? Parameter::Kind::kInt : Parameter::Kind::kFloat;
    TypedReader(node, *type, diagnostics).read_range(parameter);
  } else if (type == "normal") {
    parameter.kind = Parameter::Kind::kNormal;
    TypedReader(node, *type, diagnostics).read_normal(parameter);
  } else if (type == "choice") {
    const Section section(&node, "parameter.choice", diagnostics);
    read_choices(section.require("values", "list them, as in values: [adam, sgd]"), parameter, diagnostics);
    read_weights(section["weights"], parameter, diagnostics);
    read_shape(section, parameter, diagnostics);
  } else if (type == "constant") {
    const Section section(&node, "parameter.constant", diagnostics);
    const Node* value = node.find("value");
    if (value == nullptr) value = section.require("value", "give it, as in value: [64, 64]");
    if (value != nullptr) read_constant(*value, parameter, diagnostics);
  }
  read_within(given(&node, "within"), parameter, diagnostics);
}

}  // namespace

std::vector<Parameter> read_parameter(const Node& node, Diagnostics& diagnostics) {
  const std::size_t errors_before = diagnostics.error_count();
  Parameter parameter{.name = node.key};
  std::vector<std::string> share_names;
  if (node.key.empty() || trim(node.key) != node.key || printable(node.key) != node.key) {
    diagnostics.error(node.key_at, fmt::format("{} cannot name a parameter", to_json(shortened(node.key))),
                      "use a name without control characters or spaces at its ends");
  } else if (const Node* type = node.find("type"); type != nullptr && type->scalar == "shares") {
    share_names = read_share_names(node, diagnostics);
  } else if (node.is_map()) {
    read_typed(node, parameter, diagnostics);
  } else if (node.is_list()) {
    read_choices(&node, parameter, diagnostics);
  } else {
    read_constant(node, parameter, diagnostics);
  }
  if (diagnostics.error_count() == errors_before) read_own_argument(node.find("argument"), parameter, diagnostics);
  if (diagnostics.error_count() > errors_before) return {};
  return share_names.empty() ? std::vector{std::move(parameter)} : split_into_shares(parameter, share_names);
}

Value value_for(const Parameter& parameter, std::string_view text) {
  if (auto admitted = parameter.admit(text)) return std::move(*admitted);
  Value typed = read_argument(trim(text)).value();
  if (trim(text) == "None") typed = {};
  if (auto admitted = parameter.admit(typed)) return std::move(*admitted);
  // What was written from a choice, such as inf, or what a spreadsheet made of one, such as 7 of "007".
  const Value number = parse_number(trim(text));
  const auto match = std::ranges::find_if(parameter.values, [&](const Value& option) {
    return to_text(option) == trim(text) ||
           (option.is_number() && !std::isfinite(option.as_number()) && option == number) ||
           (option.is_string() && plain_scalar(option.as_string()).scalar == typed);
  });
  return match == parameter.values.end() ? typed : *match;
}

bool check_value(const Parameter& parameter, const Node& node, Diagnostics& diagnostics) {
  if (parameter.from_value(node.value())) return true;
  const std::vector<std::string> options =
      names_by(parameter.values, [](const Value& value) { return to_text(value); });
  std::string hint = fmt::format("change it, or change 'space.{}'", parameter.name);
  if (std::ranges::count(options, node.spelling) > 0) {
    hint = node.scalar.is_string() ? "remove the quotes" : "put it in quotes, as in the space";
  } else if (const auto closest = node.scalar.is_string() ? closest_word(node.spelling, options) : std::nullopt) {
    hint = fmt::format("did you mean '{}'?", *closest);
  }
  refuse(node, shortened(parameter.describe(), 200), hint, diagnostics);
  return false;
}

}  // namespace trimtab::config
