#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "command/python_text.h"
#include "core/shell_words.h"
#include "dialects/wandb/translate.h"
#include "document/fields.h"
#include "os/file.h"

namespace trimtab::dialects::wandb {
namespace {

struct Macro {
  std::string_view name;
  std::string_view native;
};

constexpr std::array<Macro, 11> kMacros = {{{"${env}", "/usr/bin/env"},
                                            {"${interpreter}", "python"},
                                            {"${program}", ""},
                                            {"${args}", "${{ params | --{name}={python} }}"},
                                            {"${args_no_equals}", "${{ params | --{name} {python} }}"},
                                            {"${args_no_hyphens}", "${{ params | {name}={python} }}"},
                                            {"${args_no_boolean_flags}", "${{ params | switches }}"},
                                            {"${args_append_hydra}", "${{ params | +{name}={python} }}"},
                                            {"${args_override_hydra}", "${{ params | ++{name}={python} }}"},
                                            {"${args_json}", "${{ params | json }}"},
                                            {"${args_json_file}", "${{ trial.dir }}/params.json"}}};
constexpr std::string_view kVariableMacro = "${envvar:";

// One word of the command, as an item of a list and as a word of a shell's line.
struct CommandWord {
  std::string listed;
  std::string in_shell;
  bool has_variable = false;
};

std::string without_placeholders(std::string text) {
  for (std::size_t at = text.find("${{"); at != std::string::npos; at = text.find("${{", at + 4)) text.insert(at, "$");
  return text;
}

// A variable is looked up on the trial's host, and so is never stored. One that is unset gives its own name.
CommandWord plain_word(std::string_view text) {
  CommandWord word{.listed = without_placeholders(std::string(text))};
  const auto add_text = [&word](std::string_view part) {
    if (!part.empty()) word.in_shell += without_placeholders(shell_quote(part));
  };
  for (std::size_t at = text.find(kVariableMacro); at != std::string_view::npos; at = text.find(kVariableMacro, at)) {
    const std::size_t start = at + kVariableMacro.size();
    const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start);
    if (end == std::string_view::npos || text[end] != '}' || !is_shell_name(text.substr(start, end - start))) {
      at = start;
      continue;
    }
    add_text(text.substr(0, at));
    word.in_shell += fmt::format("\"${{{0}-{0}}}\"", text.substr(start, end - start));
    word.has_variable = true;
    text.remove_prefix(end + 1);
    at = 0;
  }
  add_text(text);
  if (word.in_shell.empty()) word.in_shell = "''";
  return word;
}

// W&B passes an item that is no text as Python prints it.
std::string item_text(const Node& item) {
  if (item.is_scalar() && item.scalar.is_number() && item.spelling.find_first_of("eE") != std::string::npos)
    return item.spelling;
  return python_text(item.value());
}

// The nearest folder from which the path leads to a file: the sweep file's, as an empty text, or one above it.
std::optional<std::string> folder_with(const std::string& path, const config::Translation& translation) {
  for (std::string folder : {"", "..", "../..", "../../.."}) {
    if (os::is_file(os::absolute_path(path, translation.folder + "/" + folder))) return folder;
  }
  return std::nullopt;
}

std::string program_of(const Node& root, const config::Translation& translation, Diagnostics& diagnostics) {
  const Node* node = given(&root, "program");
  if (node == nullptr) {
    diagnostics.missing(root.at, "the file names no 'program'",
                        "add --set program=train.py, or for a function --set function=train:main");
    return "train.py";
  }
  const std::string program = read_text(node, diagnostics).value_or("");
  const bool is_elsewhere = std::ranges::any_of(translation.overrides, [](const std::string& one) {
    return one.starts_with("workdir") || one.starts_with("setup") || one.starts_with("executor");
  });
  if (!program.ends_with(".py") || is_elsewhere || folder_with(program, translation)) return program;
  diagnostics.missing(node->at, fmt::format("there is no file '{}'", shortened(program)),
                      fmt::format("trials start in {}; name the folder in which you would start the agent, as in --set "
                                  "workdir=..",
                                  translation.folder));
  return program;
}

}  // namespace

std::string agent_folder(const Node& root, const config::Translation& translation) {
  std::vector<const Node*> words = items_in(given(&root, "program"));
  std::ranges::copy(items_in(given(&root, "command")), std::back_inserter(words));
  const auto script = std::ranges::find_if(words, [](const Node* word) { return word->spelling.ends_with(".py"); });
  return script != words.end() ? folder_with((*script)->spelling, translation).value_or("") : "";
}

Node translate_command(const Node& root, const config::Translation& translation, Diagnostics& diagnostics) {
  const Node usual = node_from_value(Value::list_of(split("${env} ${interpreter} ${program} ${args}", ' ')), root.at);
  const Node* written = given(&root, "command");
  const Node& list = written == nullptr || (written->is_list() && written->children.empty()) ? usual : *written;
  if (!list.is_list()) {
    refuse(list, "a list of words", "write one on each line, as in - ${program}", diagnostics);
    return {};
  }
  std::vector<CommandWord> words;
  for (const Node& item : list.children) {
    const std::string text = item_text(item);
    const auto* const macro = std::ranges::find(kMacros, text, &Macro::name);
    if (text == "${program}") {
      words.push_back(plain_word(program_of(root, translation, diagnostics)));
    } else if (macro != kMacros.end()) {
      // Without `env` in front of it, a missing interpreter is told from a script that fails.
      if (text == "${interpreter}" && words.size() == 1 && words[0].listed == kMacros[0].native) words.clear();
      words.push_back({std::string(macro->native), std::string(macro->native)});
    } else if (CommandWord word = plain_word(text);
               word.has_variable || !text.starts_with("${") || !text.ends_with('}')) {
      words.push_back(std::move(word));
    } else {
      diagnostics.warn(item.at, fmt::format("{} is no macro, and is left out, as it is by W&B", shortened(text)),
                       suggest_name(text, names_by(kMacros, &Macro::name), "the macros are"));
    }
  }
  if (std::ranges::any_of(words, &CommandWord::has_variable))
    return text_node("exec " + join(names_by(words, &CommandWord::in_shell), " "), list.at);
  return derived_node(Value::list_of(names_by(words, &CommandWord::listed)), list);
}

}  // namespace trimtab::dialects::wandb
