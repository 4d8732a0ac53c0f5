#pragma once
// The calls of Slurm's client programs.
#include <string>
#include <vector>

#include "executors/platform.h"
#include "os/subprocess.h"

namespace trimtab::slurm {

// Any of Slurm's programs. The empty name stands for the usual cluster.
os::Subprocess::Task cluster_call(const std::string& cluster, std::vector<std::string> argv);
// With `test_only`, Slurm says whether it would take the job, and does not.
os::Subprocess::Task sbatch_call(const PlatformContext& context, const HostRequest& request, bool test_only = false);
// Each of these asks one cluster, since the ids of jobs repeat between clusters. The empty name is the usual one.
// squeue lists all of this user's jobs, those that ended minutes ago included.
os::Subprocess::Task squeue_call(const std::string& cluster);
os::Subprocess::Task sacct_call(const std::string& cluster, const std::vector<std::string>& job_ids);
os::Subprocess::Task scancel_call(const std::string& cluster, const std::vector<std::string>& job_ids);
// About the partitions that the options name, on their clusters.
os::Subprocess::Task sinfo_call(const Value& options, const std::string& format);

// From sbatch's output. Each is empty if the output does not tell.
std::string submitted_job_id(std::string_view output);
std::string submitted_cluster(std::string_view output);
// Whether sbatch failed for a cause that passes with time. It may then have made the job all the same.
bool sbatch_may_succeed_later(const os::ProgramResult& call);
// Whether a call failed for want of the program, of Slurm's configuration, or of the cluster that was named.
bool finds_no_slurm(const os::ProgramResult& call);

// For ExecutorKind::nodes. There are no nodes if sinfo fails.
void ask_for_nodes(const Value& options, ExecutorInfo& terms);

}  // namespace trimtab::slurm
