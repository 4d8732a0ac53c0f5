// Ray Tune's search spaces as trimtab's parameters.
#include <fmt/core.h>

#include <cmath>

#include "dialects/ludwig/sweep.h"
#include "document/fields.h"

namespace trimtab::dialects::ludwig {
namespace {

constexpr std::string_view kSpaces =
    "choice grid_search uniform quniform loguniform qloguniform randn qrandn randint qrandint lograndint qlograndint "
    "int categorical";

// Rewrites one parameter. Keys that its space does not take are ignored, as Ludwig ignores them.
class ParameterTranslator {
 public:
  ParameterTranslator(const Node& node, Sweep& sweep) : node_(node), sweep_(sweep), native_(empty_map(node.at)) {
    native_.path = node.path;
  }

  Node translate(const std::string& space) {
    const bool is_quantized = space.starts_with('q');
    if (space == "choice" || space == "categorical" || space == "grid_search") {
      choice(space == "grid_search" ? "values" : "categories");
    } else if (space.ends_with("randn")) {
      normal(is_quantized);
    } else if (space.ends_with("int")) {
      const bool has_upper = is_quantized || space == "int" || (sweep_.has_optuna_executor && space == "randint");
      whole_range(is_quantized, has_upper);
    } else {
      range(is_quantized);
    }
    if (space.find("log") != std::string::npos) put("log", true);
    return native_;
  }

 private:
  void put(std::string_view key, const Value& value) { native_.set(key, derived_node(value, node_)); }

  // Errors about the value name the key that it came from.
  void put(std::string_view key, const Value& value, const Node& origin) {
    native_.set(key, origin.scalar == value ? origin : derived_node(value, origin)).path = origin.path;
  }

  const Node* require(const char* key) {
    const Node* found = given(&node_, key);
    if (found == nullptr) {
      sweep_.diagnostics.error(node_.key_at, fmt::format("parameter '{}' has no '{}'", shortened(node_.key), key),
                               "its space needs that key");
    }
    return found;
  }

  // 0 after an error.
  double quantum(bool is_whole) {
    const Node* node = require("q");
    if (is_whole) return static_cast<double>(read_integer(node, sweep_.diagnostics, 1).value_or(0));
    const auto step = read_number(node, sweep_.diagnostics);
    if (step && *step <= 0) refuse(*node, "above 0", "values are its multiples", sweep_.diagnostics);
    return std::max(step.value_or(0), 0.0);
  }

  void choice(const char* key) {
    // Ludwig's own manual writes `values` for a choice.
    const Node* other = given(&node_, "values");
    const Node* values = other != nullptr && given(&node_, key) == nullptr ? other : require(key);
    if (values == nullptr) return;
    if (!values->is_list() || values->children.empty())
      return refuse(*values, "a list of one or more values", "write it like [adam, sgd]", sweep_.diagnostics);
    put("type", "choice");
    native_.set("values", *values);
  }

  void normal(bool is_quantized) {
    Options options(&node_, node_.at, R"({"mean": 0, "sd": 1})", sweep_.diagnostics);
    put("type", "normal");
    native_.set("mean", options.take("mean"));
    native_.set("sd", options.take("sd"));
    if (is_quantized) put("round", quantum(false));
  }

  void range(bool is_quantized) {
    const Node* lower = require("lower");
    const Node* upper = require("upper");
    auto low = read_number(lower, sweep_.diagnostics);
    auto high = read_number(upper, sweep_.diagnostics);
    const double step = is_quantized ? quantum(false) : 0;
    if (!low || !high || (step > 0 && !narrow_to_multiples(*low, *high, step))) return;
    put("type", "float");
    put("low", *low, *lower);
    put("high", *high, *upper);
    if (step > 0) put("round", step);
  }

  void whole_range(bool is_quantized, bool has_upper) {
    const auto bound = [this](const Node* node) -> std::optional<double> {
      const auto number = read_integer(node, sweep_.diagnostics);
      if (number && std::abs(static_cast<double>(*number)) < kLargestWhole) return static_cast<double>(*number);
      if (number) refuse(*node, "within 2^53 of zero", "use a smaller number", sweep_.diagnostics);
      return std::nullopt;
    };
    const Node* lower = require("lower");
    const Node* upper = require("upper");
    auto low = bound(lower);
    auto high = bound(upper);
    const double step = is_quantized ? quantum(true) : 1;
    if (!low || !high || step == 0) return;
    if (!has_upper && --*high < *low) {
      return refuse(*upper, "above 'lower', which is " + found(*lower), "'upper' itself is never drawn",
                    sweep_.diagnostics);
    }
    if (!narrow_to_multiples(*low, *high, step)) return;
    put("type", "int");
    put("low", std::llround(*low), *lower);
    put("high", std::llround(*high), *upper);
    if (step > 1 && *low < *high) put("step", std::llround(step));
  }

  // Moves each bound inwards to a multiple. Bounds in the wrong order are left for the native reader to report.
  bool narrow_to_multiples(double& low, double& high, double step) {
    constexpr double kRounding = 1e-9;
    if (low > high) return true;
    const double first = std::ceil((low / step) - kRounding);
    const double last = std::floor((high / step) + kRounding);
    if (first > last) {
      refuse(*node_.find("q"), "a number with a multiple from 'lower' to 'upper'", "lower it", sweep_.diagnostics);
      return false;
    }
    if (first - (low / step) > kRounding) low = first * step;
    if ((high / step) - last > kRounding) high = last * step;
    return true;
  }

  const Node& node_;
  Sweep& sweep_;
  Node native_;
};

// Ludwig checks the rest of a path when a run starts.
void check_start_of_path(const std::string& path, const Position& at, Sweep& sweep) {
  const std::string first = path.substr(0, path.find('.'));
  if (feature_of(sweep.config, path) != nullptr || is_listed(first, kSections) || sweep.config.find(first) != nullptr)
    return;
  std::vector<std::string> names = {"trainer", "combiner", "defaults", "preprocessing"};
  for (const char* list : {"input_features", "output_features"}) {
    for (const Node& feature : children_of(sweep.config.find(list))) {
      if (const Node* name = given(&feature, "name")) names.push_back(name->spelling);
    }
  }
  sweep.diagnostics.error(
      at,
      fmt::format("the path '{}' begins with neither a feature's name nor a section of the config", shortened(path)),
      suggest_name(first, names, "begin it with one of"));
}

void check_whole_configs(const Node& parameter, const Node* choices, Sweep& sweep) {
  if (choices == nullptr) {
    return sweep.diagnostics.error(parameter.key_at, "the path '.' is the whole config, so its space must list maps",
                                   "write space: choice, with a part of a config as each of the categories");
  }
  for (const Node& choice : choices->children) {
    if (!expect_map(&choice, "{combiner: {type: concat}}", sweep.diagnostics)) continue;
    for (const Node& key : choice.children) {
      if (key.key != "training" && sweep.config.find(key.key) == nullptr)
        check_declared(key.key, split(kSections, ' '), "section", "a Ludwig config", key.key_at, sweep.diagnostics);
    }
  }
}

}  // namespace

void add_parameter(const Node& space, Sweep& sweep) {
  Diagnostics& diagnostics = sweep.diagnostics;
  if (space.key != ".") check_start_of_path(space.key, space.key_at, sweep);
  if (!expect_map(&space, "{space: loguniform, lower: 0.0001, upper: 0.1}", diagnostics)) return;
  const Node* written = given(&space, "space");
  if (written == nullptr && !sweep.has_optuna_executor) {
    return diagnostics.error(space.key_at, fmt::format("parameter '{}' has no 'space'", shortened(space.key)),
                             "write it like {space: loguniform, lower: 0.0001, upper: 0.1}");
  }
  const std::string name = read_type(written, "uniform", kSpaces, diagnostics);
  const std::size_t errors = diagnostics.error_count();
  if (name.empty()) return;
  Node native = ParameterTranslator(space, sweep).translate(name);
  if (diagnostics.error_count() > errors) return;
  if (space.key == ".") check_whole_configs(space, native.find("values"), sweep);
  if (name == "grid_search" && !sweep.has_optuna_executor) sweep.grid.push_back(space.key);
  sweep.section("space").set(space.key, std::move(native)).key_at = space.key_at;
}

}  // namespace trimtab::dialects::ludwig
