#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/terminal.h"
#include "core/error.h"

namespace trimtab {
namespace {

std::string did_you_mean(const std::string& word, const std::vector<std::string>& known) {
  const auto meant = closest_word(word, known);
  return meant ? fmt::format(" (did you mean '{}'?)", *meant) : "";
}

std::string overview() {
  std::string text = "trimtab tunes any program's hyperparameters.\n\nUsage: trimtab COMMAND [ARGUMENTS]\n\n";
  for (const Subcommand& command : subcommands()) text += fmt::format("  {:<12} {}\n", command.name, command.summary);
  return text +
         "\nStart with `trimtab init`. `trimtab COMMAND --help` shows a command's options and examples.\n"
         "Exit codes: 0 done, 1 no result, 2 bad input, 130 interrupted.\n";
}

const Subcommand& find_subcommand(const std::string& name) {
  std::vector<std::string> names;
  for (const Subcommand& command : subcommands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  throw InputError(
      fmt::format("there is no command '{}'{}; `trimtab --help` lists them", name, did_you_mean(name, names)));
}

void declare_flags(CLI::App& parser, const Subcommand& command, Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    const std::string names = (flag.letter != 0 ? fmt::format("-{},--", flag.letter) : "--") + flag.name;
    const auto note = [&arguments, &flag](const std::string& text) { arguments.flags.push_back({flag.name, text}); };
    if (*flag.value == '\0') {
      parser.add_flag_callback(names, [note] { note(""); }, flag.help);
    } else {
      parser.add_option_function<std::string>(names, note, flag.help)->type_name(flag.value)->trigger_on_parse();
    }
  }
}

std::string help_for(const Subcommand& command, const Arguments& arguments) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n", command.summary, arguments.usage);
  if (std::string_view(command.words).starts_with("[X]")) {
    text += "X is a config file, a state folder or an experiment's name. It may be left out when there is one.\n";
  }
  if (!command.flags.empty()) text += "\nOptions:\n";
  for (const Flag& flag : command.flags) {
    const std::string names = (flag.letter != 0 ? fmt::format("-{}, --", flag.letter) : "    --") + flag.name;
    text += fmt::format("  {:<26} {}\n", names + " " + flag.value, flag.help);
  }
  text += "\nExamples:\n";
  for (const std::string& example : split(command.examples, '\n')) text += "  " + example + "\n";
  return text;
}

void refuse_unknown_flags(const Subcommand& command, const Arguments& arguments) {
  std::vector<std::string> known;
  known.reserve(command.flags.size());
  for (const Flag& flag : command.flags) known.push_back(std::string("--") + flag.name);
  for (const std::string& word : arguments.words) {
    if (word.size() > 1 && word.front() == '-' && !parse_number(word)) {
      arguments.refuse(
          fmt::format("there is no option '{}'{}", word, did_you_mean(word.substr(0, word.find('=')), known)));
    }
  }
}

}  // namespace

bool Arguments::has(std::string_view flag) const { return text(flag).has_value(); }

std::optional<std::string> Arguments::text(std::string_view flag) const {
  const auto last =
      std::find_if(flags.rbegin(), flags.rend(), [flag](const NamedText& given) { return given.name == flag; });
  return last == flags.rend() ? std::nullopt : std::optional(last->text);
}

std::optional<std::int64_t> Arguments::count(std::string_view flag) const {
  const auto given = text(flag);
  if (!given) return std::nullopt;
  const auto number = parse_integer(*given);
  if (!number || *number < 0) refuse(fmt::format("--{} takes a whole number of 0 or more (found '{}')", flag, *given));
  return number;
}

void Arguments::refuse(const std::string& problem) const { throw InputError(problem + "\nUsage: " + usage); }

int dispatch(std::vector<std::string> words) {
  if (words.size() == 2 && words.front() == "help") words = {words.back(), "--help"};
  const std::string first = words.empty() ? "" : words.front();
  if (first.empty() || first == "--help" || first == "-h" || first == "help") {
    print(overview());
    return first.empty() ? kBadInput : kDone;
  }
  if (first == "--version") {
    print("trimtab " TRIMTAB_VERSION "\n");
    return kDone;
  }

  const Subcommand& command = find_subcommand(first);
  words.erase(words.begin());
  // It has commands and flags of its own.
  return first == "nnictl" ? command.run({.words = std::move(words)}) : run_subcommand("trimtab", command, words);
}

int run_subcommand(std::string_view program, const Subcommand& command, const std::vector<std::string>& words) {
  Arguments arguments{.usage = std::string(trim(fmt::format("{} {} {}", program, command.name, command.words))) +
                               " [OPTIONS]"};
  const auto separator = std::ranges::find(words, "--");
  if (separator != words.end()) arguments.program.assign(separator + 1, words.end());
  std::vector<std::string> last_first(std::make_reverse_iterator(separator), words.rend());

  CLI::App parser;
  parser.allow_extras();
  declare_flags(parser, command, arguments);
  try {
    parser.parse(last_first);
  } catch (const CLI::CallForHelp&) {
    print(help_for(command, arguments));
    return kDone;
  } catch (const CLI::ParseError& error) {
    arguments.refuse(error.what());
  }
  arguments.words = parser.remaining();
  refuse_unknown_flags(command, arguments);
  if (std::string_view(command.name) != "run")
    arguments.words.insert(arguments.words.end(), arguments.program.begin(), arguments.program.end());
  return command.run(arguments);
}

}  // namespace trimtab
