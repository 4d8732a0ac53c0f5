#include "executors/slurm/commands.h"

#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "executors/client_calls.h"
#include "executors/slurm/allocation.h"
#include "executors/slurm/jobs.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

// SQUEUE_PARTITION and its kind would hide jobs. A controller that is a job itself must not hand down its allocation.
bool would_mislead(std::string_view variable, bool within_job) {
  const auto begins = [variable](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [variable](std::string_view prefix) { return variable.starts_with(prefix); });
  };
  if (begins({"SQUEUE_", "SCANCEL_", "SACCT_", "SINFO_", "SCONTROL_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX="}))
    return true;
  if (begins({"CUDA_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL="}))
    return true;
  return within_job && begins({"SLURM_"}) && !begins({"SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_JWT="});
}

os::Subprocess::Task client_call(std::vector<std::string> argv) {
  std::vector<std::string> env = os::environment();
  const bool within_job = os::environment_variable("SLURM_JOB_ID").has_value();
  std::erase_if(env, [within_job](const std::string& variable) { return would_mislead(variable, within_job); });
  return {.program = {.argv = std::move(argv), .env = std::move(env)}, .timeout = kClientTimeout};
}

// Slurm expands %j and the like in a file's name, unless the name holds a backslash, and then it drops those.
std::string literal_file_pattern(const std::string& path) {
  const char special = mentions(path, {"\\"}) ? '\\' : '%';
  return join(split(path, special), std::string(2, special));
}

// Each node of a group runs its own host's script. One that ends leaves the others to be collected. A site's default
// for --mpi would set variables from which libraries take the number of nodes for that of the workers.
std::string batch_script(const HostRequest& request) {
  const std::string start = "#!/bin/sh\n" + announcement_command();
  if (request.group.empty()) return start + request.script + "\n";
  std::string script = start + "trap : TERM\nsrun --export=ALL --ntasks=" + std::to_string(request.group.size()) +
                       " --ntasks-per-node=1 --mpi=none --kill-on-bad-exit=0 --wait=0 " +
                       "${SLURM_CPUS_PER_TASK:+--cpus-per-task=$SLURM_CPUS_PER_TASK} sh -s <<'END_OF_TASKS'\n" +
                       "case $SLURM_PROCID in\n";
  for (std::size_t task = 0; task < request.group_scripts.size(); ++task)
    script += std::to_string(task) + ")\n" + request.group_scripts[task] + ";;\n";
  return script + "esac\nEND_OF_TASKS\n";
}

}  // namespace

os::Subprocess::Task cluster_call(const std::string& cluster, std::vector<std::string> argv) {
  if (!cluster.empty()) argv.insert(argv.begin() + 1, "--clusters=" + cluster);
  return client_call(std::move(argv));
}

// Of two flags the later counts: the user's prevail over the allocation, and not over what the job is found by.
os::Subprocess::Task sbatch_call(const PlatformContext& context, const HostRequest& request, bool test_only) {
  std::vector<std::string> argv = allocation_flags(context.options, request);
  argv.insert(argv.begin(), {"sbatch", test_only ? "--test-only" : "--parsable"});
  const std::string output = literal_file_pattern(request.output_file);
  argv.insert(argv.end(), {"--job-name=" + request.name, "--chdir=" + context.state_dir, "--output=" + output,
                           "--error=" + output, "--open-mode=append"});
  os::Subprocess::Task task = client_call(argv);
  if (auto& env = task.program.env)
    std::erase_if(*env, [&argv](const std::string& variable) { return contradicts(variable, argv); });
  task.input = batch_script(request);
  return task;
}

os::Subprocess::Task squeue_call(const std::string& cluster) {
  std::vector<std::string> argv = {"squeue", "--all", "--states=all", "--user=" + std::to_string(getuid()),
                                   std::string("--Format=") + kQueueFormat};
  // Only with its headers does squeue say which jobs are on which cluster.
  if (cluster != "all") argv.insert(argv.begin() + 1, "--noheader");
  os::Subprocess::Task task = cluster_call(cluster, std::move(argv));
  // Another cluster of a federation may have started the job, which is then REVOKED on this one.
  if (auto& env = task.program.env; env && cluster.empty()) env->emplace_back("SQUEUE_FEDERATION=1");
  return task;
}

os::Subprocess::Task sacct_call(const std::string& cluster, const std::vector<std::string>& job_ids) {
  return cluster_call(cluster, {"sacct", "--noheader", "--parsable2", "--allocations", "--jobs=" + join(job_ids, ","),
                                std::string("--format=") + kAccountingFormat});
}

os::Subprocess::Task scancel_call(const std::string& cluster, const std::vector<std::string>& job_ids) {
  std::vector<std::string> argv = {"scancel", "--quiet"};
  argv.insert(argv.end(), job_ids.begin(), job_ids.end());
  return cluster_call(cluster, std::move(argv));
}

os::Subprocess::Task sinfo_call(const Value& options, const std::string& format) {
  std::vector<std::string> argv = {"sinfo", "--noheader", "--exact", "--format=" + format};
  if (const auto partition = partition_in(options)) argv.push_back("--partition=" + *partition);
  return cluster_call(join(clusters_in(options), ","), std::move(argv));
}

void ask_for_nodes(const Value& options, ExecutorInfo& terms) {
  describe_nodes(os::run_task(sinfo_call(options, kNodeFormat)).output, options, terms);
}

// "41", or "41;cluster". A site's wrapper may print more before it.
std::string submitted_job_id(std::string_view output) {
  const std::string line = last_line_of(output);
  const std::string id = line.substr(0, line.find(';'));
  return parse_integer(id) ? id : "";
}

std::string submitted_cluster(std::string_view output) {
  const std::string id = submitted_job_id(output);
  const std::string line = last_line_of(output);
  return id.empty() || line == id ? "" : line.substr(id.size() + 1);
}

// The phrases are from Slurm's slurm_errno.c and sbatch.c, and from munge.
bool sbatch_may_succeed_later(const os::ProgramResult& call) {
  if (call.timed_out || call.status.signal != 0) return true;
  if (finds_no_slurm(call)) return false;
  const auto says = [&call](std::initializer_list<std::string_view> phrases) { return mentions(call.errors, phrases); };
  const bool is_cut_off =
      says({"timed out", "Unable to contact", "Zero Bytes", "Connection re", "Communication ", "Message send failure",
            "Message receive failure", "Unexpected message", "Unexpected missing socket", "No route to host",
            "Network is unreachable", "Transport endpoint", "Broken pipe"});
  const bool is_down =
      says({"standby mode", "shutting down", "quiesce", "Protocol authentication error", "Munge encode failed",
            "credential expired", "Unable to connect to database", "can't be reached now"});
  const bool is_closed = says({"inactive or drain", "Partition in DOWN state", "submissions disabled",
                               "presently disabled", "not available now", "not usable now", "maintenance reservation",
                               "down, drained or reserved", "I/O error writing"});
  const bool is_full = says({"temporarily", "again later", "Rate limit", "MaxSubmit", "GrpSubmit", "MaxJobCount",
                             "queue full", "Unable to create job record", "nodes are busy", "ports are in use",
                             "Licenses currently unavailable", "usage threshold", "Max powered up nodes"});
  return call.status.code == os::Subprocess::kCannotStart || is_cut_off || is_down || is_closed || is_full;
}

bool finds_no_slurm(const os::ProgramResult& call) {
  // --clusters needs the accounting database. One that is merely down also makes Slurm name its "persistent"
  // connection.
  const bool has_no_database =
      mentions(call.errors, {"Problem talking to database"}) && !mentions(call.errors, {"persist", "Persist"});
  return program_is_missing(call) || has_no_database ||
         mentions(call.errors, {"known by database", "Could not establish a configuration source"});
}

}  // namespace trimtab::slurm
