#pragma once
// What the error messages of kubectl, the API server and the kubelet mean.
#include <cstdint>
#include <string_view>

#include "executors/platform.h"

namespace trimtab::kubernetes {

// Whether waiting cures a fault.
enum class FaultKind : std::uint8_t { kTransient, kUnknown, kPermanent };

// For a workload or a pod that was not created.
FaultKind classify_refusal(std::string_view error_text);
// For a container that waits, with its reason and message.
FaultKind classify_start_failure(std::string_view error_text);

// Whether the server turned kubectl's credential down.
bool is_unauthorized(std::string_view errors);
// Whether the plugin that supplies the credential failed.
bool is_plugin_failure(std::string_view errors);
ConnectionFault fault_of_exec(std::string_view error_text);

// Whether the kubelet's message blames an eviction on what the trial used.
bool is_own_eviction(std::string_view message);

}  // namespace trimtab::kubernetes
