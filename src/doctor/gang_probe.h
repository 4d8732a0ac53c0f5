#pragma once
#include <string>

#include "core/events.h"
#include "doctor/doctor.h"

namespace trimtab {

// Checks that the workers of a gang can reach each other: runs one trial on the executor, in which each worker calls
// rank 0 at MASTER_ADDR. The configuration gives the code, `setup`, `env` and resources, and `folder` takes the trial's
// files. Returns nullopt if the user interrupts the probe.
std::optional<Check> probe_gang(const std::string& folder, Configuration configuration, const Component& executor,
                                std::int64_t workers, Millis patience, const WaitListener& on_wait);

}  // namespace trimtab
