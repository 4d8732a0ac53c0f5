#pragma once
// The key `function`, which stands for the command `python3 -m trimtab.call MODULE:FUNCTION`.
#include <string>
#include <vector>

#include "config/diagnostics.h"
#include "config/fields.h"
#include "core/spec.h"

namespace trimtab::config {

// Sets the command. `setup`, `env`, `code` and `workdir` have been read.
void read_function(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

// What a function is told beyond what every trial is. Empty for any other command.
std::vector<NamedText> function_variables(const Spec& spec);

}  // namespace trimtab::config
