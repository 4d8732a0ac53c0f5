#pragma once
#include "executors/platform.h"

namespace trimtab {

// Each host is a pod, which a Job, an AdaptDLJob or a Framework owns.
ExecutorKind kubernetes_kind();

}  // namespace trimtab
