#pragma once
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// The steps of `trimtab doctor` that need no job. It blocks.
std::vector<Check> check_access(const PlatformContext& context);

}  // namespace trimtab::slurm
