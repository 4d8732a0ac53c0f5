#pragma once
#include <functional>
#include <string>

#include "core/events.h"
#include "executors/platform.h"

namespace trimtab {

// Runs one trial of that many workers on the executor, in which each calls rank 0 at MASTER_ADDR. The configuration
// gives the code, `setup`, `env` and resources; `folder` is its state folder. Nullopt if the user interrupts it.
std::optional<Check> probe_gang(const std::string& folder, Configuration configuration, const Component& executor,
                                std::int64_t workers, Millis patience,
                                const std::function<void(const std::string&)>& on_wait);

}  // namespace trimtab
