#pragma once
// Makes the scripts that run `setup` and a text command, so that a crash in them is a failure that names its line.
// The scripts work under bash and under any POSIX sh. Placeholders stay marks here, so no value is ever seen.
#include <span>
#include <string>

#include "command/placeholders.h"

namespace trimtab {

// The user's shell text that one script is made from.
struct ScriptSource {
  std::span<const std::string> setup;
  std::string_view command;            // empty for a command that is a list of words
  bool is_strict = true;               // if false, a line of `setup` or the command fails only by its last status
  std::span<const std::string> words;  // a command that is a list; the caller appends it to the script
};

// Whether a command that is a list may use conda or modules, and so needs a script before it even without `setup`.
bool needs_tools(std::span<const std::string> words);

// A command that is one program and has no `setup` gets no checks, so that the shell can give way to that program.
MarkedText checked_script(const ScriptSource& source);

// A trial's command in a form that does the same when a person pastes it into any shell.
struct PastedCommand {
  MarkedText script;
  std::string shell;  // the words to put before the quoted script; empty when any shell can run it as it is
};
PastedCommand for_pasting(std::string_view command, bool is_strict);

}  // namespace trimtab
