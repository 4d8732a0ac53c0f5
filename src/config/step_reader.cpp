#include <fmt/core.h>

#include <algorithm>

#include "command/placeholders.h"
#include "config/pipeline_reader.h"
#include "config/references.h"
#include "config/sweep_reader.h"

namespace trimtab::config {
namespace {

// Rewrites a copy of the step's node into a sweep's, with inputs in place of all that it takes from the pipeline.
class StepReader {
 public:
  StepReader(const Node& node, const Node& pipeline, Diagnostics& diagnostics)
      : node_(node), pipeline_(pipeline), steps_(*pipeline.find("steps")), diagnostics_(diagnostics) {}

  StepReading read(const std::string& folder, const Schemas& schemas) {
    Step& step = reading_.step;
    if (!is_simple_name(node_.key)) {
      diagnostics_.error(node_.key_at, fmt::format("'{}' cannot name a step", shortened(node_.key)),
                         "use letters, digits, _ and -");
    }
    if (expect_map(&node_, "{command: python prepare.py}", diagnostics_)) {
      inherit_settings();
      bind_inputs();
      for (const char* key : {"command", "setup", "env"}) bind_placeholders(key);
      take_code();
      const Section section(&node_, "step", diagnostics_);
      step.spec = section.attempts("space") ? read_sweep(node_, section, folder, schemas, diagnostics_)
                                            : read_plain(section, folder, schemas);
      if (!step.spec.learn_from.empty()) {
        diagnostics_.error(
            section["learn_from"]->key_at,
            "a step cannot have 'learn_from': its result is reused by its fingerprint, and what a source "
            "teaches is no part of that",
            "run it as a sweep of its own, or give it 'defaults' or 'start_with'");
      }
      step.reuse = read_flag(section["reuse"], diagnostics_).value_or(true);
      read_fingerprint_command(section["fingerprint"]);
    }
    step.spec.name = node_.key;
    for (Input& input : step.spec.inputs) input.shared = input.shared || std::ranges::count(shared_, input.name) > 0;
    return std::move(reading_);
  }

 private:
  void inherit_settings() {
    for (const char* key : {"setup", "shared", "executor", "fingerprint"}) {
      if (const Node* common = pipeline_.find(key); common != nullptr && node_.find(key) == nullptr) {
        node_.children.push_back(*common);
      }
    }
    const Node* common = pipeline_.find("env");
    Node* env = common != nullptr && common->is_map() ? map_to_extend("env") : nullptr;
    if (env == nullptr) return;
    for (const Node& variable : common->children) {
      if (env->find(variable.key) == nullptr) env->children.push_back(variable);
    }
  }

  // The step's map under the key, made if absent. Null if the key holds another value, which a later reader reports.
  Node* map_to_extend(const std::string& key) {
    Node* node = node_.find(key);
    if (node != nullptr && !node->is_null()) return node->is_map() ? node : nullptr;
    return &node_.set(key, {.kind = Node::Kind::kMap, .at = node_.at, .path = node_.path + "." + key});
  }

  const Node* pipeline_input(const Placeholder& placeholder) {
    const Node* inputs = pipeline_.find("inputs");
    const bool names_one = placeholder.kind == Placeholder::Kind::kInput && inputs != nullptr;
    const Node* input = names_one ? inputs->find(placeholder.name) : nullptr;
    if (input != nullptr) reading_.inherited.push_back(input->key);
    return input;
  }

  void bind_inputs() {
    Node* inputs = node_.find("inputs");
    if (inputs == nullptr || !inputs->is_map()) return;
    for (Node& input : inputs->children) {
      const MarkedText marked = mark_placeholders(input.is_scalar() ? trim(input.spelling) : "");
      if (marked.text.size() == 1 && marked.placeholders.size() == 1 && is_input_of_pipeline(marked.placeholders[0])) {
        take_alias(input, marked.placeholders[0]);
      }
      bind_input(input);
    }
  }

  static bool is_input_of_pipeline(const Placeholder& placeholder) {
    return placeholder.kind == Placeholder::Kind::kInput && !placeholder.name.starts_with("steps.");
  }

  void take_alias(Node& input, const Placeholder& placeholder) {
    const Node* meant = pipeline_input(placeholder);
    if (meant == nullptr) {
      const std::vector<std::string> names = keys_in(pipeline_.find("inputs"));
      diagnostics_.error(input.at, fmt::format("the pipeline has no input '{}'", shortened(placeholder.name)),
                         names.empty() ? "declare it under 'inputs', beside 'steps'"
                                       : suggest_name(placeholder.name, names, "its inputs are"));
    }
    replace_value(input, meant != nullptr ? *meant : plain_scalar("0"));
  }

  static void replace_value(Node& node, Node value) {
    value.key = node.key;
    value.key_at = node.key_at;
    node = std::move(value);
  }

  void bind_input(Node& input) {
    const Node* path = input.find("path");
    const Node& value = path != nullptr ? *path : input;
    if (!value.is_scalar() || mark_placeholders(value.spelling).placeholders.empty()) return;
    if (const auto source = read_bound_value(value, steps_, diagnostics_)) add_binding(input.key, *source, value.at);
    if (path != nullptr) {
      const Section section(&input, "input", diagnostics_);
      if (read_flag(section["shared"], diagnostics_).value_or(false)) shared_.push_back(input.key);
    }
    replace_value(input, stand_in());
  }

  // Stands for a value that an earlier step will give. It is text, since that value need not be a number.
  static Node stand_in() { return node_from_value(""); }

  void add_binding(const std::string& input, const Reference& source, const Position& at) {
    reading_.step.bindings.push_back({input, source});
    reading_.binding_positions.push_back(at);
  }

  // Declares what the texts under this key use of the pipeline's inputs and of other steps.
  void bind_placeholders(const char* key) {
    if (node_.find(key) == nullptr) return;
    const Node holder = *node_.find(key);  // a copy, since the step's node grows
    const std::vector<Node> texts = holder.is_scalar() ? std::vector{holder} : holder.children;
    for (const Node& text : texts) {
      for (const Placeholder& placeholder : mark_placeholders(text.spelling).placeholders) {
        declare(placeholder, text.position_of(placeholder.spelling));
      }
    }
  }

  void declare(const Placeholder& placeholder, const Position& at) {
    using enum Placeholder::Kind;
    if (placeholder.kind == kParam || placeholder.kind == kAllParams) uses_params_at_ = at;
    Node* inputs = placeholder.kind == kInput ? map_to_extend("inputs") : nullptr;
    if (inputs == nullptr || inputs->find(placeholder.name) != nullptr) return;
    if (!is_input_of_pipeline(placeholder)) {
      if (const auto source = read_reference(placeholder.name, at, steps_, diagnostics_)) {
        add_binding(placeholder.name, *source, at);
      }
      inputs->set(placeholder.name, stand_in());
    } else if (const Node* inherited = pipeline_input(placeholder)) {
      bind_input(inputs->children.emplace_back(*inherited));
    }
  }

  void take_code() {
    const Node* code = node_.find("code");
    reading_.step.names_code = code != nullptr && !code->is_null();
    if (!reading_.step.names_code) {
      node_.set("code", node_from_value(".", node_.at));
    } else if (code->is_list() && code->children.empty()) {
      std::erase_if(node_.children, [](const Node& child) { return child.key == "code"; });
    }
  }

  void refuse_sweep_keys(const Section& section) {
    constexpr std::string_view kHint = "add 'space' and 'objective' to make it one";
    const std::string since = fmt::format("is for sweeps, and step '{}' has no 'space'", shortened(node_.key));
    for (const ConfigKey* key : sweep_keys_with(ConfigKey::kSweepOnly)) {
      const Node* holder = section[key->path.substr(0, key->path.find('.'))];
      const Node* node = holder == nullptr || key->path == key->name ? holder : holder->find(key->name);
      if (node == nullptr) continue;
      diagnostics_.error(node->key_at, fmt::format("'{}' {}", node->key, since),
                         std::string(node->key == "time" ? "write 'trial_time' to limit how long it may run" : kHint));
    }
    if (uses_params_at_)
      diagnostics_.error(*uses_params_at_, "${{ params }} " + since, "declare a value under 'inputs'");
  }

  // Reads a step without a space, as a sweep of one trial without parameters.
  Spec read_plain(const Section& section, const std::string& folder, const Schemas& schemas) {
    refuse_sweep_keys(section);
    Spec spec;
    read_program(section, folder, {}, spec, diagnostics_);
    read_metric_patterns(section, spec, diagnostics_);
    read_settings(section, schemas, {}, spec, diagnostics_);
    spec.objectives = {Objective{}};
    spec.start_with = {Value::map()};
    spec.search = {.name = "random"};
    spec.seed = 0;
    spec.limits.trials = spec.limits.concurrency = 1;
    return spec;
  }

  void read_fingerprint_command(const Node* node) {
    reading_.step.fingerprint_command = trim(read_text(node, diagnostics_).value_or(""));
    if (mark_placeholders(reading_.step.fingerprint_command).placeholders.empty()) return;
    refuse(*node, "a shell line without placeholders", "write it like: pip freeze", diagnostics_);
  }

  Node node_;
  const Node& pipeline_;
  const Node& steps_;
  Diagnostics& diagnostics_;
  StepReading reading_;
  std::vector<std::string> shared_;  // bound inputs that are to be read in place
  std::optional<Position> uses_params_at_;
};

}  // namespace

StepReading read_step(const Node& node, const Node& pipeline, const std::string& folder, const Schemas& schemas,
                      Diagnostics& diagnostics) {
  return StepReader(node, pipeline, diagnostics).read(folder, schemas);
}

}  // namespace trimtab::config
