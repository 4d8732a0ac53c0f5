#pragma once
// The key `function`, which stands for the command `python3 -m trimtab.call MODULE:FUNCTION`.
#include <string>

#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/fields.h"

namespace trimtab::config {

// Sets the command. `setup`, `env`, `code` and `workdir` have been read.
void read_function(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

}  // namespace trimtab::config
