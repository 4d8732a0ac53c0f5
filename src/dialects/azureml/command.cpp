#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dialects/azureml/translate.h"
#include "document/fields.h"
#include "os/file.h"

namespace trimtab::dialects::azureml {
namespace {

// Azure ML runs commands with bash. A command without any sign of bash is left to sh, which every machine has.
bool needs_bash(std::string_view command) {
  const std::vector<std::string> signs =
      split("[[ |source |pipefail|&>|<(|>(|<<<|$'|=(| == |pushd |echo -e|function |..|{,|declare |shopt ", '|');
  return std::ranges::any_of(signs, [command](const std::string& sign) {
    const std::size_t at = command.find(sign);
    return at != std::string_view::npos && (sign != ".." || command.substr(at + 2, 1) != "/");
  });
}

// Builds the native step for one command job or sweep job.
class CommandTranslator {
 public:
  CommandTranslator(const Job& job, Bindings& bindings, Context& context)
      : job_(job),
        bindings_(bindings),
        context_(context),
        diagnostics_(context.diagnostics),
        space_(job.type == "sweep" ? given(&job.node, "search_space") : nullptr),
        native_(empty_map(job.node.at)) {}

  Node translate() {
    find_inputs();
    add_command();
    add_code();
    Node env = environment();
    add_inputs();
    add_outputs();
    if (!env.children.empty()) native_.set("env", std::move(env));
    native_.set("metrics", node_from_value(Value::map({{"mlflow", true}}), job_.node.at));
    add_time_limit();
    add_workers();
    if (job_.type == "sweep") translate_sweep(job_.node, native_, context_);
    return std::move(native_);
  }

 private:
  // The job's own setting, or else its component's.
  [[nodiscard]] const Node* setting(std::string_view key) const {
    const Node* own = given(&job_.node, key);
    return own != nullptr ? own : given(&job_.body(), key);
  }
  [[nodiscard]] bool is_swept(const std::string& name) const {
    return space_ != nullptr && space_->find(name) != nullptr;
  }

  void find_inputs() {
    const Node* declared = job_.declared_inputs();
    for (const Node* inputs : {declared, given(&job_.node, "inputs")}) {
      for (const Node& input : children_of(inputs)) {
        if (std::ranges::count(names_, input.key) > 0) continue;
        if (inputs != declared && declared != nullptr) {
          diagnostics_.error(input.key_at, fmt::format("its component has no input '{}'", shortened(input.key)),
                             suggest_name(input.key, names_, "it has"));
          continue;
        }
        names_.push_back(input.key);
      }
    }
  }

  // Only inputs that are used are resolved, so that the pipeline's other inputs need no value.
  const std::optional<Node>& value_of(const std::string& name) {
    if (!values_.contains(name)) values_[name] = bindings_.input_of(job_, name);
    return values_[name];
  }

  // Nullopt for an input without a value.
  std::optional<std::string> native_placeholder(const std::string& binding, const Position& at) {
    const std::string kind = binding.substr(0, binding.find('.'));
    std::string name = binding.substr(std::min(kind.size() + 1, binding.size()));
    if (kind == "outputs") return "${{ outputs." + name + " }}" + (job_.writes_one_file(name) ? "/" + name : "");
    if (kind == "search_space" || (kind == "inputs" && is_swept(name) &&
                                   (job_.declared_inputs() != nullptr || std::ranges::count(names_, name) == 0))) {
      return "${{ params." + name + " }}";
    }
    if (kind == "inputs" && std::ranges::count(names_, name) == 0) {
      diagnostics_.error(at, fmt::format("there is no input '{}'", shortened(name)),
                         names_.empty() ? "declare it under 'inputs'" : suggest_name(name, names_, "the inputs are"));
      return "";
    }
    if (kind != "inputs") {
      name = binding;
      std::ranges::replace(name, '.', '_');
      if (!values_.contains(name)) names_.push_back(name);
      values_[name] = bindings_.follow(job_, binding, at);
    }
    return value_of(name) ? std::optional("${{ inputs." + name + " }}") : std::nullopt;
  }

  // Nullopt when the part is optional and one of its inputs has no value.
  std::optional<std::string> rewrite_part(std::string_view part, const Node& source, bool is_optional) {
    std::string text;
    for (std::size_t open = part.find("${{"); open != std::string_view::npos; open = part.find("${{")) {
      const std::size_t close = part.find("}}", open);
      if (close == std::string_view::npos) break;
      const std::string binding(trim(part.substr(open + 3, close - open - 3)));
      const Position at = source.position_of(part.substr(open, close + 2 - open));
      const std::size_t errors_before = diagnostics_.error_count();
      const auto placeholder = native_placeholder(binding, at);
      if (!placeholder && is_optional) return std::nullopt;
      if (!placeholder && diagnostics_.error_count() == errors_before) {
        diagnostics_.error(at, fmt::format("${{{{{}}}}} has no value", shortened(binding)),
                           "an optional input stands in $[[--flag ${{inputs.NAME}}]]");
      }
      text.append(part.substr(0, open)).append(placeholder.value_or(""));
      part.remove_prefix(close + 2);
    }
    return text.append(part);
  }

  std::string rewrite(const Node& source) {
    std::string text;
    std::string_view rest = source.spelling;
    for (std::size_t open = rest.find("$[["); open != std::string_view::npos; open = rest.find("$[[")) {
      std::size_t close = rest.find("]]", open);
      if (close == std::string_view::npos) {
        diagnostics_.error(source.position_of("$[["), "this $[[ is never closed", "end it with ]]");
        break;
      }
      while (rest.substr(close + 2).starts_with(']')) ++close;
      text += rewrite_part(rest.substr(0, open), source, false).value_or("");
      text += rewrite_part(rest.substr(open + 3, close - open - 3), source, true).value_or("");
      rest.remove_prefix(close + 2);
    }
    return text + rewrite_part(rest, source, false).value_or("");
  }

  void add_command() {
    const Node* command = required(job_.body(), "command", "say what the job runs", diagnostics_);
    if (!read_text(command, diagnostics_)) return;
    texts_ = trim(rewrite(*command));
    Node line = text_node(texts_, command->at);
    line.path = command->path;
    if (!needs_bash(texts_)) {
      native_.set("command", std::move(line));
      // Azure ML judges a command of several parts by its last status alone.
      if (texts_.find_first_of(";|&\n") != std::string::npos)
        native_.set("strict_shell", node_from_value(false, command->at));
      return;
    }
    native_.set("command", {.kind = Node::Kind::kList,
                            .children = {text_node("bash", command->at), text_node("-c", command->at), line},
                            .at = command->at});
  }

  void add_code() {
    const Node* code = given(&job_.body(), "code");
    if (code == nullptr) {
      if (job_.parent != nullptr || job_.type != "sweep")
        native_.set("code", node_from_value(Value::list(), job_.node.at));
      return;
    }
    Node path = rebased_path(*code, job_.body_folder());
    if (code->at.source != job_.node.at.source) path.path.clear();
    check_script(os::absolute_path(path.spelling, context_.folder));
    native_.set("code", std::move(path));
  }

  // Reports a missing script, but only where the command starts with an interpreter and its script.
  void check_script(const std::string& code_folder) {
    std::vector<std::string> words = split(texts_.substr(0, texts_.find('\n')), ' ');
    std::erase(words, "");
    if (words.size() < 2 || !os::is_directory(code_folder) || !is_listed(words[0], "python python3 bash sh Rscript"))
      return;
    const std::string& script = words[1];
    if (script.starts_with('-') || script.find_first_of("$'\"`*?~;&|<>\\") != std::string::npos ||
        os::exists(os::absolute_path(script, code_folder)))
      return;
    diagnostics_.missing(given(&job_.body(), "command")->position_of(script),
                         fmt::format("the script '{}' is not in 'code'", shortened(script)),
                         "it was looked for in " + code_folder);
  }

  Node environment() {
    Node env = empty_map(job_.node.at);
    for (const Node* variables :
         {given(&job_.body(), "environment_variables"), given(&job_.node, "environment_variables")}) {
      for (const Node& variable : children_of(variables)) {
        const Node& value =
            env.set(variable.key,
                    variable.scalar.is_string() ? text_node(rewrite(variable), variable.at) : literal_node(variable));
        texts_ += value.spelling;
      }
    }
    return env;
  }

  // A literal that nothing uses is left out. Data stays, since it orders the steps.
  void add_inputs() {
    Node inputs = empty_map(job_.node.at);
    for (const std::string& name : names_) {
      const Node* written = given(given(&job_.node, "inputs"), name);
      const bool is_data = written != nullptr &&
                           (is_data_input(*written) || binding_in(*written).find(".outputs.") != std::string::npos);
      if (!is_data && texts_.find("${{ inputs." + name + " }}") == std::string::npos) continue;
      if (const std::optional<Node>& value = value_of(name)) inputs.set(name, *value);
    }
    if (!inputs.children.empty()) native_.set("inputs", std::move(inputs));
  }

  void add_outputs() {
    const std::vector<std::string> names = job_.output_names();
    if (!names.empty()) native_.set("outputs", derived_node(Value::list_of(names), job_.node));
  }

  void add_time_limit() {
    const Node* limits = job_.type == "sweep" ? given(&job_.body(), "limits") : setting("limits");
    if (!expect_map(limits, "{timeout: 3600}", diagnostics_)) return;
    context_.check_keys(*limits, "timeout");
    if (const Node* timeout = given(limits, "timeout"))
      native_.set("limits", empty_map(limits->at)).set("trial_time", *timeout);
  }

  // A count may be bound to an input of the pipeline.
  std::int64_t count_at(const Node* map, std::string_view key) {
    const Node* node = given(map, key);
    std::optional<Node> bound;
    if (node != nullptr && !binding_in(*node).empty()) {
      bound = bindings_.follow(job_, binding_in(*node), node->at);
      node = bound ? &*bound : nullptr;
      if (node != nullptr && binding_in(*node).starts_with("inputs."))
        node = bindings_.pipeline_inputs().find(binding_in(*node).substr(7));
    }
    constexpr std::int64_t kMost = 1'000'000;
    return std::min(read_integer(node, diagnostics_, 1).value_or(1), kMost);
  }

  void add_workers() {
    const Node* resources = setting("resources");
    const Node* distribution = setting("distribution");
    if (resources != nullptr) {
      constexpr std::string_view kForCloud =
          "instance_type shm_size docker_args locations properties max_instance_count";
      context_.check_keys(*resources, "instance_count",
                          fmt::format("{}{}", kForCloud, distribution == nullptr ? " instance_count" : ""));
    }
    if (!expect_map(distribution, "{type: pytorch, process_count_per_instance: 1}", diagnostics_)) return;
    const std::int64_t workers =
        count_at(resources, "instance_count") * count_at(distribution, "process_count_per_instance");
    if (workers == 1) return;
    if (word_at(distribution, "type") != "pytorch") {
      return diagnostics_.error(distribution->at, "of distributed jobs, trimtab starts only those of 'type: pytorch'",
                                "remove 'distribution', and start the workers in the command");
    }
    native_.set("resources", node_from_value(Value::map({{"workers", workers}}), distribution->at));
  }

  const Job& job_;
  Bindings& bindings_;
  Context& context_;
  Diagnostics& diagnostics_;
  const Node* space_;
  Node native_;
  std::vector<std::string> names_;  // of the job's inputs
  std::map<std::string, std::optional<Node>> values_;
  std::string texts_;  // the job's command and variables, rewritten
};

}  // namespace

Node translate_command(const Job& job, Bindings& bindings, Context& context) {
  return CommandTranslator(job, bindings, context).translate();
}

}  // namespace trimtab::dialects::azureml
