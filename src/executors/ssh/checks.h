#pragma once
#include <vector>

#include "executors/platform.h"

namespace trimtab::ssh {

// The steps of `trimtab doctor` before its probes. This blocks, and passes over hosts that cannot be logged in to.
std::vector<Check> check_access(const Value& options);

}  // namespace trimtab::ssh
