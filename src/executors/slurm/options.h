#pragma once
// The user's own arguments for sbatch, as far as they bear on what trimtab asks for.
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// The value of the last such flag in `options`, however it is spelled there. `name` is as in "--partition".
std::optional<std::string> user_flag(const Value& options, std::string_view name);
bool has_user_flag(const Value& options, std::initializer_list<std::string_view> names);

// How a job's tasks relate to the trial's workers on a node.
enum class TaskLayout : std::uint8_t { kOneForAllWorkers, kOneForEachWorker };

// `options` for this job. What is asked for a task becomes a request for all of a node's workers. The numbers of a
// gang's nodes and tasks follow from its workers, so flags for those are left out. So are --gres, which the caller
// merges with its own, and the flags under which sbatch would not return one job.
std::vector<std::string> user_flags_for(const Value& options, const HostRequest& request, TaskLayout layout);

// The clusters that sbatch chooses among. The empty name stands for the one that slurm.conf describes.
std::vector<std::string> clusters_in(const Value& options);

}  // namespace trimtab::slurm
