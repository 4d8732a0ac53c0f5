#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "dialects/azureml/translate.h"
#include "document/fields.h"

namespace trimtab::dialects::azureml {
namespace {

// Reads a word in any case. Empty, and an error, unless it is one of `words`.
std::string one_of(const Node* node, std::string_view words, Diagnostics& diagnostics) {
  if (node == nullptr) return "";

  std::string word = lower_case(node->spelling);
  if (is_listed(word, words)) return word;
  refuse(*node, "one that Azure ML has", suggest_name(word, split(words, ' '), "it has"), diagnostics);
  return "";
}

void copy_key(const Node& from, std::string_view key, Node& to, std::string_view native_key) {
  if (const Node* node = given(&from, key)) to.set(native_key, *node);
}

// Translates one entry of `search_space` into a native parameter.
class DistributionReader {
 public:
  DistributionReader(const Node& definition, Context& context)
      : definition_(definition),
        context_(context),
        diagnostics_(context.diagnostics),
        native_(empty_map(definition.at)) {}

  Node read() {
    if (!expect_map(&definition_, "{type: uniform, min_value: 0, max_value: 1}", diagnostics_)) return native_;
    type_ = one_of(required(definition_, "type", "write it like type: uniform", diagnostics_),
                   "choice randint uniform loguniform quniform qloguniform normal lognormal qnormal qlognormal",
                   diagnostics_);
    if (type_ == "choice") {
      read_choice();
    } else if (type_ == "randint") {
      read_randint();
    } else if (type_.ends_with("uniform")) {
      read_uniform();
    } else if (!type_.empty()) {
      read_normal();
    }
    return native_;
  }

 private:
  [[nodiscard]] bool is_log() const { return type_.find("log") != std::string::npos; }
  [[nodiscard]] bool is_stepped() const { return type_.starts_with('q'); }
  const Node* field(std::string_view key) {
    return required(definition_, key, fmt::format("a {} needs it", type_), diagnostics_);
  }
  void put(std::string_view key, const Value& value) { native_.set(key, derived_node(value, definition_)); }
  void put_number(std::string_view key, double number) {
    put(key, number == std::round(number) && std::abs(number) < 0x1p53 ? Value(std::llround(number)) : Value(number));
  }

  static bool holds_distribution(const Node& node) {
    const bool is_one =
        node.find("type") != nullptr && (node.find("values") != nullptr || node.find("min_value") != nullptr ||
                                         node.find("mu") != nullptr || node.find("upper") != nullptr);
    return is_one || std::ranges::any_of(node.children, holds_distribution);
  }

  void read_choice() {
    context_.check_keys(definition_, "type values");
    const Node* given_values = field("values");
    if (given_values == nullptr) return;
    if (holds_distribution(*given_values)) {
      refuse(*given_values, "plain values: a distribution within a choice is not read",
             "in trimtab's own form, 'when' makes one parameter depend on another", diagnostics_);
    }
    Node values = *given_values;
    for (Node& value : values.children) value = literal_node(value);
    put("type", "choice");
    native_.set("values", std::move(values));
  }

  void read_randint() {
    context_.check_keys(definition_, "type upper");
    put("type", "int");
    put("low", 0);
    put("high", read_integer(field("upper"), diagnostics_, 1).value_or(1) - 1);
  }

  std::optional<double> read_step() {
    const auto step = read_number(field("q"), diagnostics_);
    if (step && *step <= 0) refuse(*field("q"), "above 0", "it is the distance between two values", diagnostics_);
    return step > 0 ? step : std::nullopt;
  }

  void read_uniform() {
    context_.check_keys(definition_, is_stepped() ? "type min_value max_value q" : "type min_value max_value");
    const auto least = read_number(field("min_value"), diagnostics_);
    const auto most = read_number(field("max_value"), diagnostics_);
    const auto step = is_stepped() ? read_step() : std::nullopt;
    if (!least || !most) return;
    if (*least > *most) return refuse(*field("max_value"), "at least 'min_value'", "swap the two", diagnostics_);
    double low = is_log() ? std::exp(*least) : *least;
    double high = is_log() ? std::exp(*most) : *most;
    if (is_log()) check_exponents(*least, *most);
    if (step) {
      // The multiples of q that a number between the bounds can be rounded to.
      low = std::floor((low / *step) + 0.5) * *step;
      high = std::max(low, std::ceil((high / *step) - 0.5) * *step);
    }
    if (step && is_log() && low == 0) {
      diagnostics_.warn(definition_.at,
                        fmt::format("Azure ML would sometimes round '{}' to 0; here it starts at q", definition_.key));
      low = *step;
      high = std::max(low, high);
    }
    put("type", "float");
    put_number("low", low);
    put_number("high", high);
    if (is_log()) put("log", true);
    if (step) put_number("step", *step);
  }

  void check_exponents(double least, double most) {
    constexpr double kLargestExponent = 700;
    constexpr std::string_view kHint = "its bounds are natural logarithms: for 1e-4 to 1e-1 write -9.2103 and -2.3026";
    if (std::max(-least, most) > kLargestExponent) {
      diagnostics_.error(definition_.at, fmt::format("'{}' has a bound beyond exp(700)", definition_.path),
                         std::string(kHint));
    } else if (least > 0 && most <= 1) {
      diagnostics_.warn(definition_.at,
                        fmt::format("'{}' ranges from {} to {}", definition_.key, format_number(std::exp(least)),
                                    format_number(std::exp(most))),
                        std::string(kHint));
    }
  }

  void read_normal() {
    context_.check_keys(definition_, is_stepped() ? "type mu sigma q" : "type mu sigma");
    put("type", "normal");
    if (const Node* mean = field("mu")) native_.set("mean", *mean);
    if (const Node* deviation = field("sigma")) native_.set("sd", *deviation);
    if (is_log()) put("log", true);
    if (const auto step = is_stepped() ? read_step() : std::nullopt) put_number("step", *step);
  }

  const Node& definition_;
  Context& context_;
  Diagnostics& diagnostics_;
  Node native_;
  std::string type_;
};

void translate_space(const Node& job, Node& native, Context& context) {
  const Node* space = required(job, "search_space", "list the parameters to tune", context.diagnostics);
  if (!expect_map(space, "{lr: {type: uniform, min_value: 0, max_value: 1}}", context.diagnostics)) return;
  Node parameters = empty_map(space->at);
  parameters.path = space->path;
  for (const Node& definition : space->children) {
    parameters.set(definition.key, DistributionReader(definition, context).read()).path = definition.path;
  }
  native.set("space", std::move(parameters));
}

void translate_objective(const Node& job, Node& native, Context& context) {
  constexpr std::string_view kExample = "{primary_metric: loss, goal: minimize}";
  Diagnostics& diagnostics = context.diagnostics;
  const std::string hint = fmt::format("write objective: {}", kExample);
  const Node* objective = required(job, "objective", hint, diagnostics);
  if (!expect_map(objective, kExample, diagnostics)) return;
  context.check_keys(*objective, "primary_metric goal");
  Node translated = empty_map(objective->at);
  if (const Node* metric = required(*objective, "primary_metric", hint, diagnostics)) translated.set("metric", *metric);
  const std::string goal = one_of(required(*objective, "goal", hint, diagnostics), "minimize maximize", diagnostics);
  translated.set("goal", text_node(goal, objective->at));
  translated.set("passes", text_node("last", objective->at));
  native.set("objective", std::move(translated));
}

void translate_sampling(const Node& job, Node& native, Context& context) {
  const Node* sampling = given(&job, "sampling_algorithm");
  const Node* type = sampling;
  if (sampling != nullptr && sampling->is_map()) {
    context.check_keys(*sampling, "type seed rule");
    type = required(*sampling, "type", "write type: random", context.diagnostics);
    copy_key(*sampling, "seed", native, "seed");
  }
  std::string search = one_of(type, "random grid bayesian", context.diagnostics);
  const std::string rule = one_of(given(sampling, "rule"), "random sobol", context.diagnostics);
  if (search == "bayesian") search = "gp";
  if (search.empty() || search == "random") search = rule.empty() ? "random" : rule;
  native.set("search", text_node(search, type != nullptr ? type->at : job.at));
}

void translate_termination(const Node& job, Node& native, Context& context) {
  Diagnostics& diagnostics = context.diagnostics;
  const Node* policy = given(&job, "early_termination");
  if (!expect_map(policy, "{type: bandit, slack_factor: 0.1}", diagnostics)) return;
  const std::string type = one_of(required(*policy, "type", "write type: median_stopping", diagnostics),
                                  "bandit median_stopping truncation_selection", diagnostics);
  const std::string name = type.substr(0, type.find('_'));
  Node scheduler = empty_map(policy->at);
  scheduler.set("name", text_node(name, policy->at));
  std::string keys = "type evaluation_interval delay_evaluation";
  if (name == "bandit") {
    keys += " slack_factor slack_amount";
    // Azure's client writes 0 for the one that is not meant.
    for (const char* slack : {"slack_factor", "slack_amount"}) {
      if (const Node* node = given(policy, slack); node != nullptr && node->scalar != 0) scheduler.set(slack, *node);
    }
    if (scheduler.children.size() == 1)
      copy_key(*policy, given(policy, "slack_factor") != nullptr ? "slack_factor" : "slack_amount", scheduler,
               "slack_amount");
  } else if (name == "truncation") {
    keys += " truncation_percentage exclude_finished_jobs";
    if (const Node* share = required(*policy, "truncation_percentage", "give one from 1 to 99", diagnostics))
      scheduler.set("percentage", *share);
    copy_key(*policy, "exclude_finished_jobs", scheduler, "exclude_finished");
  }
  if (!type.empty()) context.check_keys(*policy, keys);
  if (read_integer(given(policy, "evaluation_interval"), diagnostics, 0) > 0)
    copy_key(*policy, "evaluation_interval", scheduler, "interval");
  copy_key(*policy, "delay_evaluation", scheduler, "delay");
  native.set("scheduler", std::move(scheduler));
}

void translate_limits(const Node& job, Node& native, Context& context) {
  constexpr std::int64_t kDefaultTrials = 1000;
  Node limits = native.find("limits") != nullptr ? *native.find("limits") : empty_map(job.at);
  limits.set("trials", node_from_value(kDefaultTrials, job.at));
  if (const Node* azure = given(&job, "limits"); expect_map(azure, "{max_total_trials: 20}", context.diagnostics)) {
    context.check_keys(*azure, "max_total_trials max_concurrent_trials timeout trial_timeout");
    copy_key(*azure, "max_total_trials", limits, "trials");
    copy_key(*azure, "max_concurrent_trials", limits, "concurrency");
    copy_key(*azure, "timeout", limits, "time");
    copy_key(*azure, "trial_timeout", limits, "trial_time");
  }
  native.set("limits", std::move(limits));
}

}  // namespace

void translate_sweep(const Node& job, Node& native, Context& context) {
  translate_objective(job, native, context);
  translate_space(job, native, context);
  translate_sampling(job, native, context);
  translate_termination(job, native, context);
  translate_limits(job, native, context);
}

}  // namespace trimtab::dialects::azureml
