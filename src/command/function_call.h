#pragma once
// A trial that is a Python function runs as `python3 -m trimtab.call MODULE:FUNCTION`.
#include <vector>

#include "core/spec.h"

namespace trimtab {

inline constexpr const char* kCallerModule = "trimtab.call";

// The key, `setup` or `env`, whose text differs between trials, so that they cannot be forked from one parent process.
// Null if neither differs.
const char* key_that_prevents_forking(const Spec& spec);

// The variables that a function gets besides those of every trial. Empty for any other command.
std::vector<NamedText> function_variables(const Spec& spec);

}  // namespace trimtab
