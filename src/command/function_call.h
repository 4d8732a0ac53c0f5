#pragma once
// A trial that is a Python function runs as `python3 -m trimtab.call MODULE:FUNCTION`.
#include <vector>

#include "core/spec.h"

namespace trimtab {

inline constexpr const char* kCallerModule = "trimtab.call";

// The config key whose text differs between trials, so that none can be forked from another's parent. Null if none
// does.
const char* key_against_forks(const Spec& spec);

// The variables that a function gets besides those of every trial. Empty for any other command.
std::vector<NamedText> function_variables(const Spec& spec);

}  // namespace trimtab
