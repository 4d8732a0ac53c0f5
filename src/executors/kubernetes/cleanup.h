#pragma once
// Finding and deleting workloads, as `trimtab gc` does.
#include <string>
#include <vector>

#include "executors/platform.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

// Deletes workloads with their pods, without waiting for that.
os::Subprocess::Task deletion_call(const Value& options, const std::vector<std::string>& names);

// Both throw std::runtime_error.
std::vector<ExistingHost> find_workloads(const PlatformContext& context);
void delete_workloads(const Value& options, const std::vector<std::string>& names);

}  // namespace trimtab::kubernetes
