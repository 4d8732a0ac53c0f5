#pragma once
// Follows a shell script's grammar, to learn where its statements, pipes and simple commands lie.
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "command/shell_scanner.h"

namespace trimtab {

// A part of the script's text.
struct Extent {
  std::size_t start = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view in(std::string_view text) const { return text.substr(start, end - start); }
};

// A program or builtin with its arguments, which the shell's grammar calls a simple command.
struct SimpleCommand {
  Extent extent;
  std::vector<Extent> words;  // its name and arguments, without assignments and redirections
};

// A command whose output goes into a pipe.
struct PipeWriter {
  Extent extent;
  bool is_tested = false;  // the pipe's failure leads somewhere, as before || or after `if`
};

// The parts of a script that strict_script.cpp adds checks to.
struct ShellStructure {
  // A statement is a pipeline, or several joined by && and ||. Statements in conditions, functions, pipes and
  // substitutions are left out, since a failure there counts as that of the statement around them. The extent of a
  // compound command ends with its first line.
  std::vector<Extent> statements;
  std::vector<PipeWriter> writers;
  std::vector<SimpleCommand> commands;
};

// Nullopt for a script whose grammar is wrong, or unknown here. `scanned` is what scan_shell gave for `marked`.
std::optional<ShellStructure> parse_shell(std::string_view marked, const ShellScript& scanned);

}  // namespace trimtab
