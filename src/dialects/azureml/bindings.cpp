#include "dialects/azureml/bindings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/json.h"
#include "document/fields.h"

namespace trimtab::dialects::azureml {
namespace {

std::string title_of(const Job& job) {
  return job.parent == nullptr ? "the pipeline" : "job '" + shortened(job.node.key) + "'";
}

}  // namespace

std::string binding_in(const Node& node) {
  const std::string_view text = trim(node.spelling);
  const bool is_one = node.is_scalar() && text.starts_with("${{") && text.find("}}") == text.size() - 2;
  return is_one ? std::string(trim(text.substr(3, text.size() - 5))) : "";
}

bool is_data_input(const Node& input) {
  return input.is_map() && !is_listed(word_at(&input, "type"), "number integer boolean string");
}

std::optional<Node> Bindings::input_of(const Job& job, const std::string& name) {
  const Node* input = given(given(&job.node, "inputs"), name);
  const Node* declaration = given(job.declared_inputs(), name);
  std::optional<Node> value = input != nullptr ? given_value(job, *input) : std::nullopt;
  if (!value && declaration != nullptr) value = default_value(job, *declaration);
  if (value && declaration != nullptr) check_value(*value, *declaration);
  if (!value || &job != &root_ || job.type != "pipeline") return value;
  inputs_.set(name, std::move(*value));
  return text_node("${{ inputs." + name + " }}", input != nullptr ? input->at : job.node.at);
}

std::optional<Node> Bindings::given_value(const Job& job, const Node& input) {
  const Node* path = given(&input, "path");
  const Node& text = path != nullptr ? *path : input;
  if (const std::string binding = binding_in(text); !binding.empty()) return follow(job, binding, text.at);
  if (text.spelling.find("${{") != std::string::npos || input.is_list()) {
    refuse(text, "a value, a path or one binding", "join texts in the command", context_.diagnostics);
    return std::nullopt;
  }
  if (input.is_scalar()) return literal_node(input);
  context_.check_keys(input, "type path mode description optional default min max enum", "datastore path_on_compute");
  if (path == nullptr) return default_value(job, input);
  Node value = empty_map(input.at);
  value.set("path", rebased_path(*path, job.folder));
  return value;
}

std::optional<Node> Bindings::default_value(const Job& job, const Node& declaration) {
  if (const Node* fallback = given(&declaration, "default")) {
    check_value(*fallback, declaration);
    return literal_node(*fallback);
  }
  if (read_flag(given(&declaration, "optional"), context_.diagnostics).value_or(false)) return std::nullopt;
  const std::string message = fmt::format("the input '{}' has no value", shortened(declaration.key));
  if (job.parent == nullptr) {
    context_.diagnostics.missing(declaration.key_at, message, fmt::format("add --set inputs.{}=...", declaration.key));
  } else {
    context_.diagnostics.error(job.node.key_at, fmt::format("in {}, {}", title_of(job), message),
                               "give it under 'inputs', or a default in the component");
  }
  return text_node("", declaration.at);
}

void Bindings::check_value(const Node& value, const Node& declaration) {
  const std::string binding = binding_in(value);
  const Node* literal = binding.starts_with("inputs.") ? inputs_.find(binding.substr(7)) : &value;
  if (literal == nullptr || !literal->is_scalar() || literal->spelling.empty() || !binding_in(*literal).empty()) return;
  const auto refuse_value = [&](const std::string& expected) {
    context_.diagnostics.error(
        literal->at,
        fmt::format("the input '{}' must be {} (found {})", shortened(declaration.key), expected, found(*literal)),
        "its declaration says so");
  };
  const std::string type = word_at(&declaration, "type");
  const auto number = parse_number(literal->spelling);
  if (type == "integer" && !parse_integer(literal->spelling)) return refuse_value("a whole number");
  if (type == "number" && !number) return refuse_value("a number");
  const auto least = read_number(given(&declaration, "min"), context_.diagnostics);
  const auto most = read_number(given(&declaration, "max"), context_.diagnostics);
  if (number && least && *number < *least) refuse_value("at least " + format_number(*least));
  if (number && most && *number > *most) refuse_value("at most " + format_number(*most));
  const Node* options = given(&declaration, "enum");
  const auto is_it = [literal](const Node& option) {
    return option.scalar == literal->scalar || literal_node(option).spelling == literal->spelling;
  };
  if (options != nullptr && std::ranges::none_of(options->children, is_it))
    refuse_value("one of " + shortened(to_json(options->value())));
}

std::optional<Node> Bindings::follow(const Job& job, const std::string& binding, const Position& at) {
  constexpr int kLongestChain = 200;
  Diagnostics& diagnostics = context_.diagnostics;
  const std::vector<std::string> parts = split(binding, '.');
  const bool names_input = parts.size() == 3 && parts[1] == "inputs";
  const bool names_job = parts.size() == 5 && parts[1] == "jobs" && (parts[3] == "inputs" || parts[3] == "outputs");
  if (job.parent == nullptr || !(names_input || names_job) || parts[0] != "parent") {
    diagnostics.error(
        at, fmt::format("unknown binding ${{{{{}}}}}", shortened(binding)),
        "a job in a pipeline may use parent.inputs.NAME, parent.jobs.JOB.outputs.NAME and parent.jobs.JOB.inputs.NAME");
    return std::nullopt;
  }
  const Job* source = names_input ? job.parent : job.parent->child(parts[2]);
  if (source == nullptr) {
    check_declared(parts[2], keys_in(given(&job.parent->body(), "jobs")), "job", title_of(*job.parent), at,
                   diagnostics);
    return std::nullopt;
  }
  if (names_job && parts[3] == "outputs") return output_of(*source, parts[4], at);
  const std::vector<std::string> names =
      keys_in(source->declared_inputs() != nullptr ? source->declared_inputs() : given(&source->node, "inputs"));
  if (!check_declared(parts.back(), names, "input", title_of(*source), at, diagnostics)) return std::nullopt;
  if (depth_ > kLongestChain) {
    diagnostics.error(at, fmt::format("the input '{}' is bound to itself, by way of others", shortened(parts.back())),
                      "give one of them a value");
    return std::nullopt;
  }
  ++depth_;
  std::optional<Node> value = input_of(*source, parts.back());
  --depth_;
  return value;
}

std::optional<Node> Bindings::output_of(const Job& job, const std::string& name, const Position& at) {
  if (job.type.empty()) return std::nullopt;  // it could not be read, which has been reported
  if (job.type != "pipeline" && std::ranges::count(job.output_names(), name) > 0) {
    return text_node(
        fmt::format("${{{{ steps.{}.outputs.{} }}}}{}", job.step, name, job.writes_one_file(name) ? "/" + name : ""),
        at);
  }
  std::vector<std::string> names = job.type == "pipeline" ? std::vector<std::string>() : job.output_names();
  for (const auto& inner : job.children) {
    for (const Node& output : children_of(given(&inner->node, "outputs"))) {
      constexpr std::string_view kPromoted = "parent.outputs.";
      const std::string binding = binding_in(given(&output, "path") != nullptr ? *given(&output, "path") : output);
      if (!binding.starts_with(kPromoted)) continue;
      if (names.emplace_back(binding.substr(kPromoted.size())) == name) return output_of(*inner, output.key, at);
    }
  }
  // The root's own outputs need no job behind them.
  if (job.parent != nullptr) check_declared(name, names, "output", title_of(job), at, context_.diagnostics);
  return std::nullopt;
}

}  // namespace trimtab::dialects::azureml
