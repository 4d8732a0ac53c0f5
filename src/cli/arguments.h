#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

inline constexpr int kDone = 0;
inline constexpr int kNoResult = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kWasInterrupted = 130;

// Prints a command's result for --json, and returns kDone.
int finish_with_json(const Value& result);

// A command line, taken apart.
struct Arguments {
  std::string usage;
  std::vector<std::string> words;
  std::vector<NamedText> flags;      // by long name, in the order given
  std::vector<std::string> program;  // what follows `--`

  [[nodiscard]] bool has(std::string_view flag) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view flag) const;
  // Throws InputError unless it is a whole number of 0 or more.
  [[nodiscard]] std::optional<std::int64_t> count(std::string_view flag) const;
  [[nodiscard]] bool wants_json() const { return has("json"); }
  // Throws InputError with the problem and the command's usage.
  [[noreturn]] void refuse(const std::string& problem) const;
};

struct Flag {
  const char* name;
  const char* value;  // what it takes; empty for a switch
  const char* help;
  char letter = 0;
};

struct Subcommand {
  const char* name;
  const char* words;
  const char* summary;
  const char* examples;
  std::vector<Flag> flags;
  int (*run)(const Arguments&);
  bool parses_own_words = false;  // it has commands and flags of its own, and gets all words as they are
};

// The one table that parsing, help and shell completion are made from.
std::span<const Subcommand> subcommands();

// Parses the words that follow the command's name, and runs it. `program` is for messages.
int run_subcommand(std::string_view program, const Subcommand& command, const std::vector<std::string>& words);

// Runs the command that the words name, and returns the exit code.
int dispatch(std::vector<std::string> words);

}  // namespace trimtab
