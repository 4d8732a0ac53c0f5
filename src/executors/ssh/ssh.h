#pragma once
// Standing hosts, reached through the user's own ssh with its configuration.
#include "executors/platform.h"

namespace trimtab {

ExecutorKind ssh_kind();

}  // namespace trimtab
