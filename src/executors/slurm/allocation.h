#pragma once
#include <string>
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// What sbatch is to ask for: the trial's needs, and then the user's `options`. trimtab leaves out each flag of its own
// that sbatch would refuse beside one of the user's, or that would override it.
std::vector<std::string> allocation_flags(const Value& options, const HostRequest& request);

// Whether sbatch would take this "NAME=value" for a flag that contradicts one of `flags`.
bool contradicts(std::string_view variable, const std::vector<std::string>& flags);

}  // namespace trimtab::slurm
