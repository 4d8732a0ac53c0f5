#pragma once
// A sweep's sources and defaults, for people. `priors` is as `status --json` has it.
#include <string>

#include "core/value.h"

namespace trimtab {

// "last-week 92%, defaults 3%". Empty without priors.
std::string describe_trust(const Value& priors);

// Several lines, printable: each source, and how it is mapped onto the sweep. Empty without sources.
std::string describe_sources(const Value& priors);

}  // namespace trimtab
