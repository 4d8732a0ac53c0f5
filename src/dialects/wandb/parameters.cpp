#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/section.h"
#include "dialects/wandb/translate.h"
#include "document/fields.h"

namespace trimtab::dialects::wandb {
namespace {

constexpr std::string_view kDistributions =
    "constant categorical categorical_w_probabilities int_uniform uniform q_uniform log_uniform log_uniform_values "
    "q_log_uniform q_log_uniform_values inv_log_uniform inv_log_uniform_values normal q_normal log_normal q_log_normal "
    "beta q_beta";

// W&B's server hands 3e6 to a script as an integer, and scripts count on that for a number of steps.
void make_powers_whole(Node& node) {
  for (Node& child : node.children) make_powers_whole(child);
  if (node.scalar.type() != Value::Type::kFloat || node.spelling.find_first_of("eE") == std::string::npos) return;
  const double number = node.scalar.as_number();
  if (number != std::round(number) || std::abs(number) > kLargestWhole) return;
  node.scalar = std::llround(number);
  node.spelling = std::to_string(node.scalar.as_int());
}

Node option_node(Node option) {
  make_powers_whole(option);
  if (option.is_null()) option.spelling = "null";
  option.plain = option.plain && !option.scalar.is_string();
  return option.scalar.is_string() && option.spelling.find_first_of("(.") == std::string::npos
             ? text_node(option.spelling, option.at)
             : option;
}

// Rewrites one parameter that is no group.
class ParameterTranslator {
 public:
  ParameterTranslator(const Node& node, bool is_grid, Diagnostics& diagnostics)
      : node_(node), is_grid_(is_grid), diagnostics_(diagnostics), native_(empty_map(node.at)) {}

  Node translate() {
    const std::string name = distribution();
    if (name.empty()) return native_;
    const bool is_rounded = name.starts_with("q_");
    const std::string base = name.substr(is_rounded ? 2 : 0);
    if (is_grid_ && !is_listed(name, "constant categorical int_uniform q_uniform")) {
      diagnostics_.error(node_.key_at, fmt::format("a grid cannot walk through '{}', which is {}", node_.path, name),
                         "list its 'values' without probabilities, or use method: random");
    } else if (name == "constant") {
      constant();
    } else if (name.starts_with("categorical")) {
      choice();
    } else if (is_grid_ && is_rounded) {
      grid_of_steps();
    } else if (base.ends_with("normal")) {
      normal(base == "log_normal");
    } else if (base == "beta") {
      beta();
    } else {
      range(base);
    }
    if (is_rounded && !is_grid_) copy("multiple_of", "q", 1);
    warn_of_unknown_keys(node_, keys_ + (is_rounded ? " q" : ""), diagnostics_);
    return native_;
  }

 private:
  // Empty after an error.
  std::string distribution() {
    if (const Node* named = given(&node_, "distribution"))
      return config::read_word(named, split(kDistributions, ' '), diagnostics_).value_or("");
    if (node_.find("values") != nullptr)
      return node_.find("probabilities") != nullptr ? "categorical_w_probabilities" : "categorical";
    if (node_.find("value") != nullptr) return "constant";
    const Node* min = given(&node_, "min");
    const Node* max = given(&node_, "max");
    if (min != nullptr || max != nullptr) {
      const bool is_whole = min != nullptr && max != nullptr && min->scalar.is_whole() && max->scalar.is_whole();
      return is_whole ? "int_uniform" : "uniform";
    }
    diagnostics_.error(node_.key_at, fmt::format("'{}' says nothing of its values", node_.path),
                       "give 'value', 'values', 'min' and 'max', or a 'distribution'; a group has 'parameters'");
    return "";
  }

  void put(std::string_view key, const Value& value) { native_.set(key, derived_node(value, node_)); }

  const Node* needed(std::string_view key) {
    keys_.append(" ").append(key);
    const Node* found = node_.find(key);
    if (found == nullptr) diagnostics_.error(node_.key_at, fmt::format("'{}' is missing from '{}'", key, node_.path));
    return found;
  }

  Node optional(std::string_view key, int fallback) {
    keys_.append(" ").append(key);
    const Node* found = given(&node_, key);
    return found != nullptr ? *found : derived_node(fallback, node_);
  }

  void copy(std::string_view native_key, std::string_view key, int fallback) {
    native_.set(native_key, optional(key, fallback));
  }

  void constant() {
    put("type", "constant");
    if (const Node* value = needed("value")) native_.set("value", option_node(*value));
  }

  // An option that is listed twice is twice as likely, and one without any probability is never drawn.
  void choice() {
    const Node* options = needed("values");
    if (options == nullptr) return;
    if (!options->is_list() || options->children.empty())
      return refuse(*options, "a list of one or more values", "for a single one, write 'value'", diagnostics_);
    const std::vector<double> chances = probabilities(options->children.size());
    Node values{.kind = Node::Kind::kList, .at = options->at, .path = options->path};
    std::vector<Value> seen;
    std::vector<double> weights;
    for (std::size_t index = 0; index < chances.size(); ++index) {
      if (chances[index] == 0) continue;
      Node option = option_node(options->children[index]);
      Value value = option.value();
      const auto same = std::ranges::find_if(seen, [&value](const Value& other) { return identical(other, value); });
      if (same != seen.end()) {
        weights[static_cast<std::size_t>(same - seen.begin())] += chances[index];
        continue;
      }
      seen.push_back(std::move(value));
      weights.push_back(chances[index]);
      values.children.push_back(std::move(option));
    }
    put("type", "choice");
    native_.set("values", std::move(values));
    if (!is_grid_ && std::ranges::adjacent_find(weights, std::not_equal_to()) != weights.end())
      put("weights", Value::list_of(weights));
  }

  std::vector<double> probabilities(std::size_t count) {
    keys_ += " probabilities";
    const Node* list = given(&node_, "probabilities");
    std::vector<double> chances;
    if (list == nullptr) chances.resize(count, 1);
    if (list == nullptr) return chances;
    double sum = 0;
    for (const Node& item : list->children) sum += chances.emplace_back(read_number(&item, diagnostics_).value_or(0));
    if (list->is_list() && chances.size() == count && std::ranges::min(chances) >= 0 && std::abs(sum - 1) < 1e-4)
      return chances;
    refuse(*list, fmt::format("{} from 0 up that sum to 1", count_of(static_cast<std::int64_t>(count), "number")),
           "give one for each of the values", diagnostics_);
    return {};
  }

  void normal(bool is_log) {
    put("type", "normal");
    copy("mean", "mu", 0);
    copy("sd", "sigma", 1);
    if (is_log) put("log", true);
  }

  void beta() {
    put("type", "float");
    put("low", 0);
    put("high", 1);
    native_.set("beta", {.kind = Node::Kind::kList, .children = {optional("a", 1), optional("b", 1)}, .at = node_.at});
  }

  // The two nodes; nulls after an error.
  std::pair<const Node*, const Node*> bounds() {
    const Node* min = needed("min");
    const Node* max = needed("max");
    const auto low = read_number(min, diagnostics_);
    const auto high = read_number(max, diagnostics_);
    if (!low || !high) return {};
    if (*low <= *high) return {min, max};
    refuse(*max, "at least 'min', which is " + found(*min), "swap the two", diagnostics_);
    return {};
  }

  void range(const std::string& name) {
    const auto [min, max] = bounds();
    if (min == nullptr) return;
    const bool is_log = name.find("log_") != std::string::npos;
    put("type", name == "int_uniform" ? "int" : "float");
    if (is_log && !name.ends_with("_values")) {
      exponents(*min, *max, name.starts_with("inv_"));
    } else if (is_log && min->scalar.as_number() <= 0) {
      refuse(*min, "above 0", fmt::format("the bounds of {} are values, not exponents", name), diagnostics_);
    } else {
      native_.set("low", *min);
      native_.set("high", *max);
    }
    if (is_log) put("log", true);
  }

  void exponents(const Node& min, const Node& max, bool is_inverse) {
    constexpr double kLargestExponent = 350;
    const double least = min.scalar.as_number();
    const double most = max.scalar.as_number();
    const std::string hint = fmt::format("for values from {} to {}, write distribution: {}_values", min.spelling,
                                         max.spelling, node_.find("distribution")->spelling);
    if (std::max(-least, most) > kLargestExponent)
      return refuse(most > -least ? max : min, "an exponent of e, from -350 to 350", hint, diagnostics_);
    const double low = std::exp(is_inverse ? -most : least);
    const double high = std::exp(is_inverse ? -least : most);
    native_.set("low", derived_node(low, min));
    native_.set("high", derived_node(high, max));
    if ((least <= 0 || most > 1) && most < 30) return;
    diagnostics_.warn(min.at,
                      fmt::format("the bounds of '{}' are exponents of e, so its values are from {} to {}", node_.path,
                                  format_number(low), format_number(high)),
                      hint);
  }

  // W&B's grid has min, min + q and so on, and leaves out max.
  void grid_of_steps() {
    const auto [min, max] = bounds();
    const Node step = optional("q", 1);
    const auto distance = read_number(&step, diagnostics_);
    if (min == nullptr || !distance) return;
    if (*distance <= 0) return refuse(step, "above 0", "raise it, or leave it out", diagnostics_);
    const double low = min->scalar.as_number();
    const double last = std::max(std::ceil((max->scalar.as_number() - low) / *distance) - 1, 0.0);
    const double high = parse_number(fmt::format("{:.14g}", low + (last * *distance))).value_or(low);
    put("type", "float");
    native_.set("low", *min);
    native_.set("high", derived_node(std::max(high, low), *max));
    native_.set("step", step);
  }

  const Node& node_;
  bool is_grid_;
  Diagnostics& diagnostics_;
  Node native_;
  std::string keys_ = "distribution";  // those that the distribution takes
};

// W&B sorts parameters by name, which decides the order of a grid and of the arguments.
void add_parameters(const Node& group, const std::vector<std::string>& within, bool is_grid, Node& space,
                    Diagnostics& diagnostics) {
  if (!group.is_map() || group.children.empty())
    return refuse(group, "a map of one or more parameters", "write it like {lr: {values: [0.1, 0.01]}}", diagnostics);
  std::vector<const Node*> sorted;
  sorted.reserve(group.children.size());
  for (const Node& child : group.children) sorted.push_back(&child);
  std::ranges::stable_sort(sorted, {}, &Node::key);
  for (const Node* node : sorted) {
    std::vector<std::string> path = within;
    path.push_back(node->key);
    const std::string name = join(path, ".");
    if (!node->is_map()) {
      refuse(*node, "a map", node->is_list() ? "write {values: [...]}" : "write {value: ...}", diagnostics);
    } else if (const Node* inner = node->find("parameters")) {
      warn_of_unknown_keys(*node, "parameters", diagnostics);
      add_parameters(*inner, path, is_grid, space, diagnostics);
    } else if (space.find(name) != nullptr) {
      diagnostics.error(node->key_at, fmt::format("two parameters are named '{}', one of them within a group", name),
                        "rename or remove one");
    } else {
      Node native = ParameterTranslator(*node, is_grid, diagnostics).translate();
      if (!within.empty())
        native.set("within", derived_node(within.size() == 1 ? Value(within[0]) : Value::list_of(within), *node));
      // `convert` prints the short forms where they mean the same.
      const Node* only = native.children.size() == 2 ? &native.children.back() : nullptr;
      if (only != nullptr && (only->key == "values" || (only->key == "value" && only->is_scalar())))
        native = Node(*only);
      native.path = node->path;
      space.set(name, std::move(native)).key_at = node->key_at;
    }
  }
}

}  // namespace

Node translate_parameters(const Node& parameters, bool is_grid, Diagnostics& diagnostics) {
  Node space = empty_map(parameters.at);
  space.path = parameters.path;
  add_parameters(parameters, {}, is_grid, space, diagnostics);
  return space;
}

}  // namespace trimtab::dialects::wandb
