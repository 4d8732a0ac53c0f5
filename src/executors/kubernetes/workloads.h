#pragma once
// The three resources that can own a host's pod.
#include <cstdint>
#include <string>

#include "executors/platform.h"

namespace trimtab::kubernetes {

inline constexpr const char* kQueueLabel = "kueue.x-k8s.io/queue-name";

// The option `executor.kind`.
enum class Kind : std::uint8_t { kJob, kAdaptDl, kFramework };

Kind kind_of(const Value& options);
// As kubectl takes it: "jobs.batch".
std::string resource_of(Kind kind);
// As its manifest spells it: "Job".
std::string title_of(Kind kind);
// Whether a pod that is taken away is followed by another of the same workload.
bool restarts_in_place(const Value& options);

// The workload that owns one such pod. It never runs a failed pod again: retries are the sweep's business.
Value workload_around(const Value& options, const Value& metadata, const Value& pod_template);

// What a workload's own status means while it has no pod.
HostStatus status_without_pod(Kind kind, const Value& workload);

// What trimtab reads from a workload's object.
struct Workload {
  HostStatus status;  // while it has no pod
  std::string uid;
  bool suspended = false;  // as by a queue, which deletes its pod and may give it another later
};

Workload read_workload(Kind kind, const Value& object);

// Why Kueue does not admit a Job, from the Workload that it keeps for the Job. May be empty.
std::string kueue_reason(const Value& kueue_workload);

}  // namespace trimtab::kubernetes
