#pragma once
// The three resources that can own a host's pod.
#include <cstdint>
#include <string>

#include "executors/platform.h"

namespace trimtab::kubernetes {

enum class Kind : std::uint8_t { kJob, kAdaptDl, kFramework };

Kind kind_of(const Value& options);
// As kubectl takes it: "jobs.batch".
std::string resource_of(Kind kind);
// As its manifest spells it: "Job".
std::string title_of(Kind kind);
// Whether a pod that is taken away is followed by another of the same workload.
bool restarts_in_place(const Value& options);

// Of itself it never runs a failed pod again: retries are the sweep's business.
Value workload_around(const Value& options, const Value& metadata, const Value& pod_template);

// What a workload's own status means while it has no pod.
HostStatus status_without_pod(Kind kind, const Value& workload);

}  // namespace trimtab::kubernetes
