#pragma once
// The user's own arguments for sbatch, as far as they bear on a trial's workers.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// The value of the last such flag in `options`, however it is spelled there. `name` is as in "--partition".
std::optional<std::string> own_flag(const Value& options, std::string_view name);

// `options` for this job. Slurm runs one task on each node, for all the workers there, so what is asked for a task is
// multiplied. The numbers of a gang's nodes and tasks follow from its workers, so flags for those are left out.
std::vector<std::string> own_flags_for(const Value& options, const HostRequest& request);

}  // namespace trimtab::slurm
