#include <fmt/core.h>

#include <algorithm>

#include "config/placeholder_checker.h"
#include "config/references.h"
#include "config/sweep_reader.h"
#include "core/shell_words.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

// A word such as null or 1.10 is passed as it was spelled.
std::optional<std::string> read_argument_text(const Node& node, Diagnostics& diagnostics) {
  return node.is_null() && !node.spelling.empty() ? node.spelling : read_text(&node, diagnostics);
}

void read_words(const Node& list, PlaceholderChecker& placeholders, Command& command, Diagnostics& diagnostics) {
  for (const Node& word : list.children) command.words.push_back(read_argument_text(word, diagnostics).value_or("?"));
  const std::optional<std::size_t> script_at = script_index(command.words);
  for (std::size_t index = 0; index < list.children.size(); ++index) {
    if (index == script_at) {
      placeholders.check_script(list.children[index]);
    } else {
      placeholders.check_text(list.children[index]);
    }
  }
}

void read_command(const Node* node, const std::string& folder, PlaceholderChecker& placeholders, Command& command,
                  Diagnostics& diagnostics) {
  if (node == nullptr) return;
  const Node* first = node->is_list() && !node->children.empty() ? node->children.data() : node;
  if (node->is_map() || (first->is_scalar() ? trim(first->spelling).empty() : first == node)) {
    refuse(*node, "a shell line, or a list of a program and its arguments", "write it like: python train.py",
           diagnostics);
  } else if (node->is_scalar()) {
    command.line = node->spelling;
    placeholders.check_script(*node);
  } else {
    read_words(*node, placeholders, command, diagnostics);
    const std::string& program = command.words[0];
    if (program.find(' ') < program.find("${{") && !os::exists(os::absolute_path(program, folder))) {
      diagnostics.warn(first->at, fmt::format("{} is taken for the name of one program", found(*first)),
                       "a list is executed word by word, so split it, or write the command as one string");
    }
  }
}

void read_setup(const Node* node, PlaceholderChecker& placeholders, Spec& spec, Diagnostics& diagnostics) {
  for (const Node* item : items_in(node)) {
    const auto line = read_text(item, diagnostics);
    if (!line || trim(*line).empty()) continue;
    placeholders.check_script(*item);
    spec.setup.push_back(*line);
  }
}

bool is_set_by_trimtab(std::string_view name) {
  constexpr std::string_view kNames = "PARAMS METRICS TRIAL_ID ATTEMPT TRIAL_DIR RESTORE STEP";
  constexpr std::string_view kPrefix = "TRIMTAB_";
  return name.starts_with("TRIMTAB_ARG_") ||
         (name.starts_with(kPrefix) && is_listed(name.substr(kPrefix.size()), kNames));
}

void read_env(const Node* node, PlaceholderChecker& placeholders, Spec& spec, Diagnostics& diagnostics) {
  if (!expect_map(node, "{OMP_NUM_THREADS: 1}", diagnostics)) return;
  for (const Node& variable : node->children) {
    const std::string& name = variable.key;
    if (!is_shell_name(name)) {
      diagnostics.error(variable.key_at, fmt::format("'{}' cannot name an environment variable", shortened(name)),
                        "write NAME: VALUE, with letters, digits and _ in the name");
      continue;
    }
    if (is_set_by_trimtab(name)) {
      diagnostics.error(variable.key_at, fmt::format("trimtab sets {} itself, for each trial", name), "remove it");
    }
    const std::string value = read_argument_text(variable, diagnostics).value_or("");
    if (value.find("$" + name) != std::string::npos || value.find("${" + name + "}") != std::string::npos) {
      diagnostics.warn(variable.at,
                       fmt::format("${} is not expanded in '{}', which is set as it stands", name, variable.path),
                       fmt::format("to extend it, write export {}=\"...\" in 'setup'", name));
    }
    placeholders.check_text(variable);
    spec.env.push_back({name, value});
  }
}

Input read_input(const Node& node, const std::string& folder, Diagnostics& diagnostics) {
  Input input{.name = node.key};
  if (!node.is_map()) {
    input.literal = node.value();
    const bool like_path = node.scalar.is_string() && node.spelling.find_first_of("./") != std::string::npos;
    if (node.is_null() && node.spelling.empty()) {
      refuse(node, "a value or a path", "write a path as {path: data/train.csv}", diagnostics);
    } else if (like_path && os::exists(os::absolute_path(node.spelling, folder))) {
      diagnostics.warn(node.at,
                       fmt::format("input '{}' is taken as text, so changes to that file go unnoticed", node.key),
                       fmt::format("write {{path: {}}}", node.spelling));
    }
  } else if (const Node* literal = node.find("value"); literal != nullptr && node.children.size() == 1) {
    input.literal = literal->value();
  } else {
    const Section section(&node, "input", diagnostics);
    const Node* path =
        section.require("path", "write {path: data/train.csv}, or {value: ...} for a map meant as it stands");
    input.path = read_path(path, folder, diagnostics).value_or("");
    input.shared = read_flag(section["shared"], diagnostics).value_or(false);
  }
  return input;
}

void read_outputs(const Node* node, Spec& spec, Diagnostics& diagnostics) {
  for (const Node* item : items_in(node)) {
    if (!item->is_scalar() || !is_simple_name(item->spelling)) {
      refuse(*item, item == node ? "a list of names" : "a name of letters, digits, _ and -",
             "write outputs: [model]; the command finds that empty folder at ${{ outputs.model }}", diagnostics);
    } else if (std::ranges::count(spec.outputs, item->spelling) > 0) {
      diagnostics.error(item->at, fmt::format("the output '{}' is listed twice", item->spelling),
                        "keep one of the two");
    } else {
      spec.outputs.push_back(item->spelling);
    }
  }
}

void warn_of_unused(const Section& top, const Spec& spec, const PlaceholderChecker& placeholders,
                    Diagnostics& diagnostics) {
  using Kind = Placeholder::Kind;
  if (top["params_format"] != nullptr && !placeholders.saw(Kind::kAllParams)) {
    diagnostics.warn(top["params_format"]->key_at, "'params_format' has no effect without ${{ params }} in 'command'",
                     "add that, or remove 'params_format'");
  }
  for (const Parameter& parameter : spec.space.parameters()) {
    if (parameter.argument.is_null() || !placeholders.formats().empty()) continue;
    diagnostics.warn(top["space"]->find(parameter.written_name())->key_at,
                     fmt::format("the 'argument' of '{}' has no effect without ${{{{ params }}}} in 'command'",
                                 parameter.written_name()),
                     "add that, or remove 'argument'");
  }
  if (top["template"] != nullptr && !placeholders.saw(Kind::kConfig)) {
    diagnostics.warn(top["template"]->key_at, "'template' has no effect without ${{ trial.config }} in 'command'",
                     "add that where the program takes its config file");
  }
  for (const std::string& output : spec.outputs) {
    if (placeholders.saw(Kind::kOutput, output)) continue;
    diagnostics.warn(top["outputs"]->key_at,
                     fmt::format("output '{0}' will stay empty: nothing uses ${{{{ outputs.{0} }}}}", output),
                     "put that in 'command' or 'env', or remove the output");
  }
  const std::string command = spec.command.line + join(spec.command.words, " ");
  for (const Input& input : spec.inputs) {
    const bool named_directly =
        !input.path.empty() && spec.code.empty() && command.find(input.path) != std::string::npos;
    const bool is_ours = input.name.starts_with("steps.") || input.name.starts_with("trimtab_");
    if (named_directly || is_ours || placeholders.saw(Kind::kInput, input.name)) continue;
    diagnostics.warn(top["inputs"]->find(input.name)->key_at,
                     fmt::format("input '{0}' never reaches the trial: nothing uses ${{{{ inputs.{0} }}}}", input.name),
                     "put that in 'command' or 'env', or remove the input");
  }
}

// A placeholder needs a value from the defaults too, and the runs of a trial must be told apart.
void check_named_parameters(const Section& top, const Spec& spec, const PlaceholderChecker& placeholders,
                            Diagnostics& diagnostics) {
  using Kind = Placeholder::Kind;
  bool names_any = false;
  for (const Parameter& parameter : spec.space.parameters()) {
    if (!placeholders.saw(Kind::kParam, parameter.name) && !placeholders.saw(Kind::kParam, parameter.written_name()))
      continue;
    names_any = true;
    if (spec.defaults.is_null() || spec.defaults.find(parameter.name) != nullptr || parameter.is_conditional() ||
        parameter.kind == Parameter::Kind::kConstant)
      continue;
    diagnostics.error(
        top["defaults"]->key_at,
        fmt::format("'defaults' leaves out '{0}', but ${{{{ params.{0} }}}} needs a value", parameter.name),
        "give its default, or pass the parameters with ${{ params }}, which leaves it to the program");
  }
  if (!spec.repeat.is_set() || !names_any || !placeholders.formats().empty() || placeholders.saw(Kind::kConfig) ||
      placeholders.saw(Kind::kParam, spec.repeat.name))
    return;
  diagnostics.warn(
      top["repeat"]->key_at, fmt::format("the command names its parameters one by one, but not '{}'", spec.repeat.name),
      fmt::format("add ${{{{ params.{} }}}}, unless the program reads it from $TRIMTAB_PARAMS", spec.repeat.name));
}

}  // namespace

void read_program(const Section& top, const std::string& folder, const SpaceReading& space, Spec& spec,
                  Diagnostics& diagnostics) {
  read_ordinary_keys(top, false, spec, diagnostics);
  if (expect_map(top["inputs"], "{data: {path: data/train.csv}, fraction: 0.8}", diagnostics)) {
    for (const Node& input : top["inputs"]->children) spec.inputs.push_back(read_input(input, folder, diagnostics));
  }
  read_outputs(top["outputs"], spec, diagnostics);
  PlaceholderChecker placeholders(top, space, spec, diagnostics);
  if (!top.attempts("function")) {
    read_command(top.require("command", "say what a trial runs, as in command: python train.py ${{ params }}"), folder,
                 placeholders, spec.command, diagnostics);
  }
  read_setup(top["setup"], placeholders, spec, diagnostics);

  read_env(top["env"], placeholders, spec, diagnostics);
  read_project(top, folder, spec, diagnostics);
  if (top.attempts("function")) read_function(top, folder, spec, diagnostics);
  read_template(top, folder, spec, diagnostics);
  read_params_format(top["params_format"], spec, diagnostics);
  for (const std::string& format : placeholders.formats()) {
    // A protocol that carries the parameters gives the program exact values, whatever its arguments say.
    const bool is_only_way = format.empty() || !spec.protocols.any(&ProtocolTraits::carries_params);
    if (top["space"] != nullptr && is_only_way)
      check_arguments(*top["space"], spec, format.empty() ? spec.params_format : format, diagnostics);
  }
  warn_of_unused(top, spec, placeholders, diagnostics);
  check_named_parameters(top, spec, placeholders, diagnostics);
}

}  // namespace trimtab::config
