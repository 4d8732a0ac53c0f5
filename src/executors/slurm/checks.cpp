#include "executors/slurm/checks.h"

#include "core/text.h"
#include "executors/client_calls.h"
#include "executors/slurm/commands.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

constexpr const char* kPassesWithTime = "this passes with time, and a run waits for it";

Check check_queue(const Value& options) {
  for (const std::string& cluster : clusters_in(options)) {
    const os::ProgramResult call = os::run_task(squeue_call(cluster));
    if (call.succeeded()) continue;
    Check failed{.step = "squeue", .finding = error_summary(call, "squeue")};
    if (program_is_missing(call)) {
      failed.advice = "run trimtab on a login node, with Slurm's programs on the PATH";
    } else {
      failed.advice = cluster.empty() ? "see whether Slurm's controller is up: scontrol ping"
                                      : "compare '" + cluster + "' with 'sacctmgr list clusters'";
    }
    return failed;
  }
  return {.step = "squeue", .passed = true, .finding = "Slurm answers"};
}

Check check_submission(const PlatformContext& context) {
  const HostRequest request{.name = "trimtab", .resources = context.resources, .output_file = "/dev/null"};
  const os::ProgramResult call = os::run_task(sbatch_call(context, request, true));
  if (call.succeeded()) return {.step = "sbatch", .passed = true, .finding = "Slurm would take a job"};
  // --test-only says "not available now" also of a job that is too large for its partition.
  const bool passes = sbatch_may_succeed_later(call) && !mentions(call.errors, {"not available now"});
  return {.step = "sbatch",
          .finding = error_summary(call, "sbatch"),
          .advice = passes ? kPassesWithTime
                           : "compare resources and the executor's partition, account, qos, gres and options "
                             "with 'sinfo -o \"%P %l %c %m %G\"' and 'sacctmgr show user $USER withassoc'" +
                                 std::string(sbatch_may_succeed_later(call)
                                                 ? "; if the nodes are only drained or down, a run waits for them"
                                                 : "")};
}

// A partition that is down takes jobs and starts none, which sbatch does not mention.
std::optional<Check> check_partitions(const Value& options) {
  const bool only_default = !partition_in(options);
  std::string finding;
  for (const std::string& line : split(os::run_task(sinfo_call(options, "%P|%a")).output, '\n')) {
    const std::vector<std::string> columns = split(line, '|');
    if (columns.size() != 2 || (only_default && !columns[0].ends_with('*'))) continue;
    if (columns[1] == "up") return std::nullopt;
    finding = "the partition " + columns[0].substr(0, columns[0].find('*')) + " is in the state " + columns[1];
  }
  if (finding.empty()) return std::nullopt;
  return Check{.step = "sinfo", .finding = finding, .advice = kPassesWithTime};
}

}  // namespace

std::vector<Check> check_access(const PlatformContext& context) {
  std::vector<Check> checks = {check_queue(context.options)};
  if (!checks.back().passed) return checks;
  checks.push_back(check_submission(context));
  if (auto closed = check_partitions(context.options)) checks.push_back(std::move(*closed));
  const bool accounting = os::run_task(sacct_call(clusters_in(context.options).front(), {"1"})).succeeded();
  checks.push_back(
      {.step = "sacct",
       .passed = true,
       .finding = accounting ? "accounting is on" : "no accounting; why a job ended long ago is read from its output"});
  return checks;
}

}  // namespace trimtab::slurm
