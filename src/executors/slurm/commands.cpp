#include "executors/slurm/commands.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/slurm/jobs.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

// For the agent to start and for the controller to hear it out.
constexpr Millis kTimeAroundTrial = 120'000;

// SQUEUE_PARTITION and its kind would hide jobs. A controller that is a job itself must not hand down its allocation.
bool would_mislead(std::string_view variable, bool within_job) {
  const auto begins = [variable](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [variable](std::string_view prefix) { return variable.starts_with(prefix); });
  };
  if (begins({"SQUEUE_", "SCANCEL_", "SACCT_", "SINFO_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "CUDA_VISIBLE_DEVICES="}))
    return true;
  return within_job && begins({"SLURM_"}) && !begins({"SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_JWT="});
}

os::Subprocess::Task client_call(std::vector<std::string> argv) {
  std::vector<std::string> env = os::environment();
  const bool within_job = os::environment_variable("SLURM_JOB_ID").has_value();
  std::erase_if(env, [within_job](const std::string& variable) { return would_mislead(variable, within_job); });
  return {.program = {.argv = std::move(argv), .env = std::move(env)}, .timeout = kClientTimeout};
}

std::string rounded_up(double number) { return std::to_string(static_cast<std::int64_t>(std::ceil(number))); }

// Slurm expands %j and the like in a file's name, unless the name holds a backslash, and then it drops those.
std::string literal_file_pattern(const std::string& path) {
  const char special = mentions(path, {"\\"}) ? '\\' : '%';
  std::string pattern;
  for (const char letter : path) pattern.append(letter == special ? 2 : 1, letter);
  return pattern;
}

std::optional<Millis> job_time(const Value& options, const HostRequest& request) {
  if (const auto given = options["time"].maybe_int()) return given;
  if (!request.trial_time || options["reuse"].is_true()) return std::nullopt;
  return *request.trial_time + request.grace + kTimeAroundTrial;
}

// Where Slurm confines a job, workers that ask for nothing would otherwise share one CPU.
std::string cpus_flag(const HostRequest& request) {
  const double cpus = request.resources.cpus;
  return "--cpus-per-task=" + rounded_up(cpus > 0 ? cpus : static_cast<double>(request.workers));
}

// Each node of a group runs its own host's script. One that ends leaves the others to be collected.
std::string batch_script(const HostRequest& request) {
  const std::string start = "#!/bin/sh\n" + announcement_command();
  if (request.group.empty()) return start + request.script + "\n";
  std::string script = start + "trap : TERM\nsrun --export=ALL --ntasks-per-node=1 --kill-on-bad-exit=0 --wait=0 " +
                       "--cpus-per-task=\"${SLURM_CPUS_PER_TASK:-1}\" sh -s <<'END_OF_TASKS'\ncase $SLURM_PROCID in\n";
  for (std::size_t task = 0; task < request.group_scripts.size(); ++task)
    script += std::to_string(task) + ")\n" + request.group_scripts[task] + ";;\n";
  return script + "esac\nEND_OF_TASKS\n";
}

std::vector<std::string> allocation_flags(const Value& options, const HostRequest& request) {
  constexpr double kMinute = 60'000;
  constexpr double kMebibyte = 1 << 20;
  const Resources& resources = request.resources;
  const std::string nodes = std::to_string(std::max<std::size_t>(1, request.group.size()));
  std::vector<std::string> flags = {"--nodes=" + nodes, "--ntasks=" + nodes};
  if (resources.cpus > 0 || request.workers > 1) flags.push_back(cpus_flag(request));
  if (resources.memory_bytes > 0) {
    flags.push_back("--mem=" + rounded_up(static_cast<double>(resources.memory_bytes) / kMebibyte) + "M");
  }
  const auto asks_for_gpus = [](const Value& flag) { return to_text(flag).starts_with("--gpus"); };
  if (resources.gpus > 0 && options["gres"].is_null() &&
      std::ranges::none_of(options["options"].items(), asks_for_gpus))
    flags.push_back("--gres=gpu:" + rounded_up(resources.gpus));
  if (const auto time = job_time(options, request)) {
    flags.push_back("--time=" + rounded_up(static_cast<double>(*time) / kMinute));
  }
  for (const std::string name : {"partition", "account", "qos"}) {
    if (!options[name].is_null()) flags.push_back("--" + name + "=" + to_text(options[name]));
  }
  if (!options["gres"].is_null()) flags.push_back("--gres=" + gres_for(request.workers, to_text(options["gres"])));
  return flags;
}

}  // namespace

// Of two flags the later counts: the user's prevail over the allocation, and not over what the job is found by.
os::Subprocess::Task sbatch_call(const PlatformContext& context, const HostRequest& request, bool test_only) {
  std::vector<std::string> argv = allocation_flags(context.options, request);
  argv.insert(argv.begin(), {"sbatch", test_only ? "--test-only" : "--parsable"});
  std::ranges::move(own_flags_for(context.options, request), std::back_inserter(argv));
  const std::string output = literal_file_pattern(request.output_file);
  argv.insert(argv.end(), {"--job-name=" + request.name, "--chdir=" + context.state_dir, "--output=" + output,
                           "--error=" + output, "--open-mode=append"});
  os::Subprocess::Task task = client_call(std::move(argv));
  task.input = batch_script(request);
  return task;
}

os::Subprocess::Task squeue_call() {
  return client_call({"squeue", "--noheader", "--all", "--states=all", "--user=" + std::to_string(getuid()),
                      std::string("--Format=") + kQueueFormat});
}

os::Subprocess::Task sacct_call(const std::vector<std::string>& job_ids) {
  return client_call({"sacct", "--noheader", "--parsable2", "--allocations", "--jobs=" + join(job_ids, ","),
                      std::string("--format=") + kAccountingFormat});
}

os::Subprocess::Task scancel_call(const std::vector<std::string>& job_ids) {
  std::vector<std::string> argv = {"scancel", "--quiet"};
  argv.insert(argv.end(), job_ids.begin(), job_ids.end());
  return client_call(std::move(argv));
}

void ask_for_nodes(const Value& options, ExecutorTerms& terms) {
  std::vector<std::string> argv = {"sinfo", "--noheader", "--exact", std::string("--format=") + kNodeFormat};
  if (const auto partition = partition_in(options)) argv.push_back("--partition=" + *partition);
  if (const auto clusters = own_flag(options, "--clusters")) argv.push_back("--clusters=" + *clusters);
  describe_nodes(os::run_task(client_call(std::move(argv))).output, options, terms);
}

// "41", or "41;cluster". A site's wrapper may print more before it.
std::string submitted_job_id(std::string_view output) {
  const std::string line = last_line_of(output);
  const std::string id = line.substr(0, line.find(';'));
  return parse_integer(id) ? id : "";
}

bool sbatch_may_succeed_later(const os::Captured& call) {
  return call.timed_out || call.status.signal != 0 ||
         (call.status.code == os::Subprocess::kCannotStart && !program_is_missing(call)) ||
         mentions(call.errors, {"timed out", "Unable to contact", "Zero Bytes", "temporarily", "Connection re",
                                "standby mode", "MaxSubmit", "GrpSubmit", "Communication "});
}

std::vector<Check> check_access(const PlatformContext& context) {
  const os::Captured queue = os::run_task(squeue_call());
  if (!queue.succeeded()) {
    return {{.step = "squeue",
             .finding = complaint_of(queue, "squeue"),
             .advice = program_is_missing(queue) ? "run trimtab on a login node, with Slurm's programs on the PATH"
                                                 : "see whether Slurm's controller is up: scontrol ping"}};
  }
  std::vector<Check> checks = {{.step = "squeue", .passed = true, .finding = "Slurm answers"}};

  const os::Captured trial = os::run_task(sbatch_call(context, {.name = "trimtab", .output_file = "/dev/null"}, true));
  checks.push_back({.step = "sbatch",
                    .passed = trial.succeeded(),
                    .finding = trial.succeeded() ? "Slurm would take a job" : complaint_of(trial, "sbatch"),
                    .advice = trial.succeeded()
                                  ? ""
                                  : "compare the executor's partition, account, qos, gres and options "
                                    "with 'sinfo -o \"%P %l %G\"' and 'sacctmgr show user $USER withassoc'"});
  const bool accounting = os::run_task(sacct_call({"1"})).succeeded();
  checks.push_back(
      {.step = "sacct",
       .passed = true,
       .finding = accounting ? "accounting is on" : "no accounting; why a job ended long ago is read from its output"});
  return checks;
}

}  // namespace trimtab::slurm
