#pragma once
// Why a trial's program failed, as far as its exit and the end of its stderr tell.
#include <string>

#include "core/agent_messages.h"

namespace trimtab {

// The reason for an exit with a code other than 0, or by a signal. It names the signal, the shell's line and the
// program's last line of stderr, and gives a hint if the program refused its arguments.
std::string failure_reason(const Exit& exit, const Spec& spec);

// Whether the command failed because a program that it names was not found. No choice of parameters would mend that.
bool lacks_named_program(const Exit& exit, const Spec& spec);

}  // namespace trimtab
