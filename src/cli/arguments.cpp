#include "cli/arguments.h"

#include <fmt/core.h>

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

// `name` is --NAME or -LETTER.
const Flag& find_flag(const Subcommand& command, const std::string& name, const std::string& word,
                      const Arguments& arguments) {
  std::vector<std::string> known;
  for (const Flag& flag : command.flags) {
    known.push_back(std::string("--") + flag.name);
    if (name == known.back() || name == std::string{'-', flag.letter}) return flag;
  }
  arguments.refuse(fmt::format("there is no option '{}'{}", word, did_you_mean(word.substr(0, word.find('=')), known)));
}

// What --SWITCH=TEXT means.
bool is_switched_on(const std::string& word, const Arguments& arguments) {
  const std::string text = lower_case(word.substr(word.find('=') + 1));
  if (text == "true" || text == "yes" || text == "on" || text == "1") return true;
  if (text == "false" || text == "no" || text == "off" || text == "0") return false;
  arguments.refuse(fmt::format("'{}' names a switch: give it alone, or with =true or =false", word));
}

// Sorts the words into flags and the rest. A value follows its flag as in --dir X, --dir=X, -o X or -oX, and switches
// may be joined as in -df. Returns false if help is asked for.
bool parse(const Subcommand& command, std::vector<std::string> words, Arguments& arguments) {
  for (std::size_t next = 0; next < words.size();) {
    const std::string word = words[next++];
    if (word == "--help" || word == "-h") return false;
    if (word.size() < 2 || word.front() != '-' || parse_number(word)) {
      arguments.words.push_back(word);
      continue;
    }
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const bool stands_alone = name == word;
    const Flag& flag = find_flag(command, name, word, arguments);
    std::string value;
    if (*flag.value != '\0') {
      if (!stands_alone) value = word.substr(name.size() + (is_long ? 1 : 0));
      if (stands_alone ? next == words.size() : value.empty())
        arguments.refuse(fmt::format("{} must be followed by {}", name, flag.value));
      if (stands_alone) value = words[next++];
    } else if (!stands_alone && !is_long) {
      words[--next] = "-" + word.substr(name.size());
    } else if (!stands_alone && !is_switched_on(word, arguments)) {
      continue;
    }
    arguments.flags.push_back({flag.name, std::move(value)});
  }
  return true;
}

}  // namespace

int finish_with_json(const Value& result) {
  print_json(result);
  return kDone;
}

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
  return command.parses_own_words ? command.run({.words = std::move(words)})
                                  : run_subcommand("trimtab", command, words);
}

int run_subcommand(std::string_view program, const Subcommand& command, const std::vector<std::string>& words) {
  Arguments arguments{.usage = std::string(trim(fmt::format("{} {} {}", program, command.name, command.words))) +
                               " [OPTIONS]"};
  const auto separator = std::ranges::find(words, "--");
  if (separator != words.end()) arguments.program.assign(separator + 1, words.end());
  if (!parse(command, {words.begin(), separator}, arguments)) {
    print(help_for(command, arguments));
    return kDone;
  }
  if (std::string_view(command.name) != "run")
    arguments.words.insert(arguments.words.end(), arguments.program.begin(), arguments.program.end());
  return command.run(arguments);
}

}  // namespace trimtab
