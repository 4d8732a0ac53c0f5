#pragma once
// What `trimtab doctor` can find out without a pod.
#include <string>
#include <vector>

#include "executors/platform.h"

namespace trimtab::kubernetes {

// Blocks, and stops at the first check that fails.
std::vector<Check> check_access(const PlatformContext& context);
// What the user can do about a `kubectl exec` that failed with this on its stderr. May be empty.
std::string advice_on_exec(const std::string& errors);

}  // namespace trimtab::kubernetes
