#pragma once
// Whether a pending job breaks a limit all by itself. Slurm's reason does not tell where the limit is on several jobs
// together, nor for a job in several partitions, which shows the reason of only one.
#include <map>
#include <string>

#include "executors/client_calls.h"
#include "executors/slurm/jobs.h"

namespace trimtab::slurm {

// The calls that show the job's request and the limits on it.
std::map<std::string, os::Subprocess::Task> limit_calls(const Job& job);

// From the answers to those calls, a limit that the job breaks in each of its partitions. Empty if the job may start in
// one, or if the answers do not tell.
std::string broken_limits(const ClientCalls::Results& answers);

}  // namespace trimtab::slurm
