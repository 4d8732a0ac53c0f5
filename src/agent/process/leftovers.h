#pragma once
// The last resort for processes whose keeper was killed: every trial carries a mark in its environment.
#include <string>

#include "core/ids.h"
#include "core/text.h"

namespace trimtab::agent {

// The start of the mark, "TRIMTAB_OWNER=...", which is the same for all trials of this home. A copy of the home has
// another.
std::string owner_mark();
std::string attempt_mark(const std::string& owner, AttemptKey key);

// Ends the processes whose mark begins like this, and their descendants: SIGTERM, then SIGKILL. Blocks until they
// are gone.
void end_leftovers(const std::string& mark, Millis grace);

}  // namespace trimtab::agent
