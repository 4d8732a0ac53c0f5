#pragma once
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// The steps of `trimtab doctor` that need no job. This blocks.
std::vector<Check> check_access(const PlatformContext& context);

}  // namespace trimtab::slurm
