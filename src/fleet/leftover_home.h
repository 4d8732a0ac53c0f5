#pragma once
// An experiment's folder on a standing host, which a run could not delete when it ended.
#include <string>

#include "fleet/executor_set.h"

namespace trimtab::fleet {

// Whether the host has such a folder. With `remove`, what still runs in the folder is ended, and the folder is deleted.
// This blocks, and throws std::runtime_error if the host cannot be asked.
bool find_leftover_home(const Executor& executor, const std::string& experiment_id, const HostId& host, bool remove);

}  // namespace trimtab::fleet
