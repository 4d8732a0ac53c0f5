#include "executors/slurm/allocation.h"

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

// For the agent to start and for the controller to hear it out.
constexpr Millis kTimeAroundTrial = 120'000;

std::string rounded_up(double number) { return std::to_string(static_cast<std::int64_t>(std::ceil(number))); }

std::optional<Millis> job_time(const Value& options, const HostRequest& request) {
  if (const auto given = options["time"].maybe_int()) return given;
  if (!request.trial_time || options["reuse"].is_true() || user_flag(options, "--time-min")) return std::nullopt;
  return *request.trial_time + request.grace + kTimeAroundTrial;
}

bool asks_per_task_for(const Value& options, std::string_view resource) {
  return mentions(user_flag(options, "--tres-per-task").value_or(""), {resource});
}

bool options_ask_for_cpus(const Value& options) {
  return has_user_flag(options, {"--cpus-per-task", "--cpus-per-gpu"}) || asks_per_task_for(options, "cpu");
}

bool flags_ask_for_gpus(const Value& options) {
  return has_user_flag(options, {"--gpus", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task"}) ||
         asks_per_task_for(options, "gpu");
}

// sbatch heeds only its last --gres, so the trial's GPUs join what else the user asks for there, such as "tmp:100G".
std::string merged_gres(const Value& options, const HostRequest& request) {
  std::string own = user_flag(options, "--gres").value_or(gres_for(request.workers, options["gres"].string_or_empty()));
  const auto settles_gpus = [](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find(':'));
    return mentions(name, {"gpu"}) || name == "shard" || name == "mps" || name == "none";
  };
  if (request.resources.gpus == 0 || flags_ask_for_gpus(options) || std::ranges::any_of(split(own, ','), settles_gpus))
    return own;
  return "gpu:" + rounded_up(request.resources.gpus) + (own.empty() ? "" : "," + own);
}

// Workers that ask for no CPUs need one each. With GPUs, a task for each gets them that. --cpus-per-task would too,
// but it turns off the site's DefCpuPerGPU.
TaskLayout task_layout(const Value& options, const HostRequest& request) {
  const bool has_gpus = flags_ask_for_gpus(options) || mentions(merged_gres(options, request), {"gpu"});
  const bool is_open = request.resources.cpus == 0 && !options_ask_for_cpus(options) &&
                       !user_flag(options, "--tres-per-task").has_value();
  return request.workers > 1 && has_gpus && is_open ? TaskLayout::kOneForEachWorker : TaskLayout::kOneForAllWorkers;
}

std::vector<std::string> layout_flags(const Value& options, const HostRequest& request, TaskLayout layout) {
  const std::string nodes = std::to_string(std::max<std::size_t>(1, request.group.size()));
  if (layout == TaskLayout::kOneForEachWorker)
    return {"--nodes=" + nodes, "--ntasks-per-node=" + std::to_string(request.workers)};
  if (request.workers == 1 && request.group.empty()) {
    if (has_user_flag(options, {"--ntasks", "--ntasks-per-node", "--tasks-per-node", "--ntasks-per-gpu"}))
      return {"--nodes=1"};
    if (user_flag(options, "--nodes")) return {"--ntasks-per-node=1"};
  }
  return {"--nodes=" + nodes, "--ntasks=" + nodes};
}

}  // namespace

// Of two flags the later counts, so the user's come last.
std::vector<std::string> allocation_flags(const Value& options, const HostRequest& request) {
  constexpr double kMinute = 60'000;
  constexpr double kMebibyte = 1 << 20;
  const Resources& resources = request.resources;
  const TaskLayout layout = task_layout(options, request);
  std::vector<std::string> flags = layout_flags(options, request, layout);
  if ((resources.cpus > 0 || request.workers > 1) && layout == TaskLayout::kOneForAllWorkers &&
      !options_ask_for_cpus(options)) {
    flags.push_back("--cpus-per-task=" +
                    rounded_up(resources.cpus > 0 ? resources.cpus : static_cast<double>(request.workers)));
  }
  if (resources.memory_bytes > 0 && !has_user_flag(options, {"--mem-per-cpu", "--mem-per-gpu"}))
    flags.push_back("--mem=" + rounded_up(static_cast<double>(resources.memory_bytes) / kMebibyte) + "M");
  if (const std::string gres = merged_gres(options, request); !gres.empty()) flags.push_back("--gres=" + gres);
  if (const auto time = job_time(options, request))
    flags.push_back("--time=" + rounded_up(static_cast<double>(*time) / kMinute));
  for (const std::string name : {"partition", "account", "qos"}) {
    if (!options[name].is_null()) flags.push_back("--" + name + "=" + to_text(options[name]));
  }
  std::ranges::move(user_flags_for(options, request, layout), std::back_inserter(flags));
  return flags;
}

// sbatch lets a flag override the variable for the same thing, but not in all versions that for a related one.
bool contradicts(std::string_view variable, const std::vector<std::string>& flags) {
  const auto has = [&flags](std::string_view start, std::string_view word = "") {
    return std::ranges::any_of(
        flags, [&](const std::string& flag) { return flag.starts_with(start) && mentions(flag, {word}); });
  };
  if (variable.starts_with("SBATCH_CPUS_PER_GPU=")) return has("--cpus-per-task=");
  return variable.starts_with("SBATCH_GPUS") && has("--gres=", "gpu");
}

}  // namespace trimtab::slurm
