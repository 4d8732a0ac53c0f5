#pragma once
#include "executors/platform.h"

namespace trimtab {

// Each host is a batch job.
ExecutorKind slurm_kind();

}  // namespace trimtab
