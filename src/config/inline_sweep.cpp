// A sweep without a file: its command-line arguments become a document, which is then read like a file's.
#include <fmt/core.h>

#include <algorithm>

#include "config/overrides.h"
#include "config/sweep_reader.h"
#include "core/shell_words.h"
#include "document/document.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab {
namespace config {
namespace {

bool is_number(std::string_view text) { return plain_scalar(trim(text)).scalar.is_number(); }

void apply_modifier(Node& range, std::string_view modifier, const Assignment& parameter, Diagnostics& diagnostics) {
  if (modifier == "log") {
    range.set("log", plain_scalar("true", parameter.at));
  } else if (modifier == "int" || modifier == "float") {
    range.set("type", plain_scalar(modifier, parameter.at));
  } else if (modifier.starts_with("step=")) {
    range.set("step", plain_scalar(modifier.substr(5), parameter.at));
  } else {
    diagnostics.error(parameter.at, fmt::format("unknown modifier ':{}'", shortened(modifier)),
                      is_number(modifier) ? fmt::format("did you mean ':step={}'?", modifier)
                                          : "a range takes :log, :step=N, :int and :float");
  }
}

// Reads LOW..HIGH with modifiers. The range is of whole numbers if all its numbers are written as such.
Node read_range(const Assignment& parameter, Diagnostics& diagnostics) {
  const std::vector<std::string> parts = split(parameter.value, ':');
  const std::size_t dots = parts[0].find("..");
  Node range{.at = parameter.at};
  range.set("low", plain_scalar(trim(parts[0].substr(0, dots)), parameter.at));
  range.set("high", plain_scalar(trim(parts[0].substr(dots + 2)), parameter.at));
  for (std::size_t index = 1; index < parts.size(); ++index) {
    apply_modifier(range, trim(parts[index]), parameter, diagnostics);
  }
  if (range.find("type") != nullptr) return range;
  const bool whole = std::ranges::none_of(range.children,
                                          [](const Node& child) { return child.scalar.type() == Value::Type::kFloat; });
  if (whole && parameter.value == "0..1") {
    diagnostics.warn(parameter.at,
                     fmt::format("'{}' takes only 0 and 1, as its bounds are whole numbers", parameter.name),
                     "for all numbers between them write 0..1.0, and for just these two 0,1");
  }
  range.set("type", plain_scalar(whole ? "int" : "float", parameter.at));
  return range;
}

Node read_inline_parameter(const Assignment& parameter, Diagnostics& diagnostics) {
  const std::string& text = parameter.value;
  if (text.find_first_of("[{'\"") == 0) {
    Node node = read_argument(text, parameter.at);
    if (node.plain) {
      diagnostics.error(parameter.at, "this starts with a bracket or a quote, but is not well-formed YAML",
                        "write it like 'layers=[[64], [64, 64]]' or 'x={type: normal, mean: 0, sd: 1}'");
    }
    return node;
  }
  const std::size_t dots = text.find("..");
  if (dots < text.find(':') && text.find('/') == std::string::npos &&
      (is_number(text.substr(0, dots)) || is_number(split(text.substr(dots + 2), ':')[0]))) {
    return read_range(parameter, diagnostics);
  }
  if (text.find(',') == std::string::npos) {
    const std::vector<std::string> parts = split(text, ':');
    if (parts.size() > 1 && is_number(parts[0]) && is_number(parts[1])) {
      diagnostics.warn(parameter.at, fmt::format("'{}' is a constant text", parameter.name),
                       fmt::format("a range is written {}..{}", parts[0], parts[1]));
    }
    return plain_scalar(text, parameter.at);
  }
  Node choices{.kind = Node::Kind::kList, .at = parameter.at};
  for (const std::string& option : split(text, ',')) {
    if (trim(option).empty()) diagnostics.error(parameter.at, "one of the choices is empty", "remove the extra comma");
    choices.children.push_back(plain_scalar(trim(option), parameter.at));
  }
  return choices;
}

bool is_shell_line(const std::vector<std::string>& command) {
  return command.size() == 1 && command[0].find_first_of(" \t\n") != std::string::npos;
}

Node inline_document(const InlineSweep& sweep, Diagnostics& diagnostics) {
  if (sweep.command.empty()) {
    diagnostics.error({}, "there is no command to run", "put it after --, as in -- python train.py '${{ params }}'");
  }
  if (sweep.objectives.empty()) {
    diagnostics.error({}, "there is no objective", "add --minimize METRIC or --maximize METRIC");
  }
  if (sweep.parameters.empty()) {
    diagnostics.error({}, "there are no parameters", "add some, as in -p 'lr=1e-5..1e-1:log' -p optimizer=adam,sgd");
  }
  diagnostics.throw_if_errors();

  Node root;
  root.set("command", node_from_value(is_shell_line(sweep.command) ? sweep.command[0] : Value::list_of(sweep.command)));
  root.set("objective", node_from_value(to_value(Spec{.objectives = sweep.objectives})["objective"]));
  Node space;
  for (const std::string& text : sweep.parameters) {
    const auto parameter = split_assignment(text, "lr=1e-5..1e-1:log, optimizer=adam,sgd or epochs=30", diagnostics);
    if (!parameter) continue;
    if (space.find(parameter->name) != nullptr) {
      diagnostics.error(parameter->at, fmt::format("parameter '{}' is given twice", parameter->name),
                        "keep one of the two; choices are written a,b,c");
    }
    space.set(parameter->name, read_inline_parameter(*parameter, diagnostics));
  }
  if (space.is_null()) diagnostics.throw_if_errors();
  root.set("space", std::move(space));
  return root;
}

// The stem of the script that a command runs, or else of its program.
std::string name_from_command(const std::vector<std::string>& command) {
  std::vector<std::string> words = is_shell_line(command) ? split(command[0], ' ') : command;
  std::erase_if(words,
                [](const std::string& word) { return !is_plain_word(word) || word.find('=') != std::string::npos; });
  const std::vector<std::string> extensions = split(".py .sh .R .r .jl .js .ts .rb .pl .lua .m .jar .ipynb", ' ');
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (std::ranges::any_of(extensions, [&word](const std::string& end) { return word.ends_with(end); })) {
      return file_stem(word);
    }
    if (index > 1 && words[index - 1] == "-m" && file_stem(words[0]).starts_with("python")) {
      return word.substr(word.rfind('.') + 1);
    }
  }
  return words.empty() ? "" : file_stem(words[0]);
}

}  // namespace
}  // namespace config

LoadedSpec load_inline(const InlineSweep& sweep, const Schemas& schemas) {
  Diagnostics diagnostics;
  Node root = config::inline_document(sweep, diagnostics);
  for (const std::string& assignment : sweep.overrides) config::apply_override(root, assignment, diagnostics);
  name_paths(root);
  LoadedSpec loaded{.format = "trimtab", .folder = os::current_directory()};
  loaded.spec =
      config::read_sweep_file(root, loaded.folder, config::name_from_command(sweep.command), schemas, diagnostics);
  diagnostics.throw_if_errors();
  loaded.warnings = diagnostics.warnings();
  return loaded;
}

}  // namespace trimtab
