#pragma once
// Why a trial's program failed, as far as its exit and the end of its stderr tell.
#include <string>

#include "core/agent_messages.h"

namespace trimtab {

// For an exit with a code other than 0, or by a signal. It names the signal, the shell's line and the program's last
// words, and gives a hint to a program that refused its arguments.
std::string failure_reason(const Exit& exit, const Spec& spec);

// Whether it failed for want of a program that the command itself names, and so whatever its parameters are.
bool lacks_named_program(const Exit& exit, const Spec& spec);

}  // namespace trimtab
