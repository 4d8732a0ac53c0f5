#pragma once
// Jobs on clusters other than the usual one, where --clusters or a site's own sbatch has sent them.
#include <functional>
#include <map>
#include <set>
#include <string>

#include "executors/client_calls.h"
#include "executors/platform.h"

namespace trimtab::slurm {

// The cluster that took a job is noted beside the job's output, for the next controller and for `gc`.
void note_cluster(const HostRequest& request, const std::string& cluster);
// Empty if there is no note.
std::string noted_cluster(const HostRequest& request);
std::set<std::string> noted_clusters(const std::string& state_dir);

// Makes one call for each cluster, and gives `done` all answers by cluster. With no calls, `done` runs at once.
using Answers = std::map<std::string, os::ProgramResult>;
void call_each(ClientCalls& calls, std::map<std::string, os::Subprocess::Task> tasks,
               const std::function<void(const Answers&)>& done);

}  // namespace trimtab::slurm
