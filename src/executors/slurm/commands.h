#pragma once
// The calls of Slurm's client programs.
#include <string>
#include <vector>

#include "executors/platform.h"
#include "os/subprocess.h"

namespace trimtab::slurm {

// With `test_only`, Slurm says whether it would take the job, and does not.
os::Subprocess::Task sbatch_call(const PlatformContext& context, const HostRequest& request, bool test_only = false);
// For all of this user's jobs, those that ended minutes ago included.
os::Subprocess::Task squeue_call();
os::Subprocess::Task sacct_call(const std::vector<std::string>& job_ids);
os::Subprocess::Task scancel_call(const std::vector<std::string>& job_ids);

// From sbatch's output. Empty if it holds none.
std::string submitted_job_id(std::string_view output);
// Whether sbatch failed for a cause that may pass. It may then have made the job all the same.
bool sbatch_may_succeed_later(const os::Captured& call);

// Both block. There are no nodes if sinfo fails.
void ask_for_nodes(const Value& options, ExecutorTerms& terms);
std::vector<Check> check_access(const PlatformContext& context);

}  // namespace trimtab::slurm
