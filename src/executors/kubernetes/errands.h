#pragma once
// The calls that block: those of `trimtab doctor` and `trimtab gc`.
#include <string>
#include <vector>

#include "executors/platform.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

std::vector<Check> check_access(const PlatformContext& context);
// For a `kubectl exec` that failed with this on its stderr. May be empty.
std::string advice_on_exec(const std::string& errors);

// Deletes workloads with their pods, without waiting for that.
os::Subprocess::Task deletion_call(const Value& options, const std::vector<std::string>& names);

// Both throw std::runtime_error.
std::vector<Remnant> find_remnants(const PlatformContext& context);
void delete_workloads(const Value& options, const std::vector<std::string>& names);

}  // namespace trimtab::kubernetes
