#pragma once
// Makes the scripts that run `setup` and a text command, so that a crash in them is a failure that names its line.
// The scripts work under bash and under any POSIX sh. All texts here are marked: nothing in this file sees a value.
#include <span>
#include <string>

#include "command/placeholders.h"

namespace trimtab {

struct ScriptSource {
  std::span<const std::string> setup;
  std::string_view command;  // empty when the caller appends one
  bool is_strict = true;     // else each line of `setup`, and the command, are judged by their last status alone
  std::span<const std::string> words;  // of the command that the caller appends
};

// Whether a command that is a list may use conda or modules, and so needs a script before it even without `setup`.
bool needs_tools(std::span<const std::string> words);

// A command that is one program and has no `setup` gets no checks, so that the shell can give way to that program.
MarkedText checked_script(const ScriptSource& source);

// What it takes for a command that succeeded in a trial to do the same in a person's shell, whichever that is.
struct PastedCommand {
  MarkedText script;
  std::string shell;  // the words to put before the quoted script; empty when any shell can run it as it is
};
PastedCommand for_pasting(std::string_view command, bool is_strict);

}  // namespace trimtab
