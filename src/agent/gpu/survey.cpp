#include "agent/gpu/survey.h"

#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>

#include "agent/gpu/tool.h"
#include "agent/gpu/visibility.h"
#include "agent/process/trial_setup.h"
#include "core/text.h"
#include "os/file.h"
#include "os/process_table.h"

namespace trimtab::agent {
namespace {

struct VendorTool {
  const char* name;
  GpuVendor vendor;
  std::vector<GpuDevice> (*read_cards)(const GpuTool&);
};

bool sees_host_pids() {
  constexpr ino_t kInitialPidNamespace = 0xEFFFFFFC;  // fixed in the kernel
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == kInitialPidNamespace;
}

GpuProcess::Owner owner_of(const GpuProcess& listed, const std::string& owner_mark, std::int64_t caller_pid) {
  using enum GpuProcess::Owner;
  const auto process = os::find_process(listed.pid);
  if (!process) return kUnknown;
  if (listed.pid == caller_pid) return kCaller;
  if (!owner_mark.empty()) {
    for (auto ancestor = process; ancestor; ancestor = os::find_process(ancestor->parent)) {
      if (ancestor->id.pid == getpid() || os::started_with_variable(ancestor->id.pid, owner_mark)) return kOurs;
    }
  }
  return sees_host_pids() || listed.name.starts_with(process->name) ? kOther : kUnknown;
}

void identify_processes(std::vector<GpuDevice>& devices, const std::string& owner_mark, std::int64_t caller_pid) {
  for (GpuDevice& device : devices) {
    for (GpuProcess& process : device.processes) process.owner = owner_of(process, owner_mark, caller_pid);
    identify_processes(device.mig_devices, owner_mark, caller_pid);
  }
}

// In the order in which they are tried.
std::vector<VendorTool> vendor_tools(const std::vector<std::string>& env) {
  const VendorTool nvidia_smi{"nvidia-smi", GpuVendor::kNvidia, read_nvidia_smi};
  std::vector<VendorTool> tools = {{"amd-smi", GpuVendor::kAmd, read_amd_smi},
                                   {"rocm-smi", GpuVendor::kAmd, read_rocm_smi}};
  tools.insert(selects_amd_gpus(env) ? tools.end() : tools.begin(), nvidia_smi);
  return tools;
}

GpuSurvey first_answer(const std::vector<std::string>& env, const std::vector<VendorTool>& tools) {
  std::vector<std::string> failures;
  for (const auto& [name, vendor, read_cards] : tools) {
    const auto tool = GpuTool::find(name, env);
    if (!tool) continue;
    try {
      GpuSurvey survey{.vendor = vendor, .tool = name, .cards = read_cards(*tool)};
      if (!survey.cards.empty()) return survey;
      failures.push_back(std::string(name) + " lists no GPU");
    } catch (const std::runtime_error& error) {
      failures.emplace_back(error.what());
    }
  }
  return {
      .vendor = guess_gpu_vendor(env),
      .failure = failures.empty() ? "nvidia-smi is not on the PATH, nor amd-smi or rocm-smi" : join(failures, "; ")};
}

}  // namespace

GpuSurvey survey_gpus(const std::vector<std::string>& env, const std::string& owner_mark,
                      const std::optional<GpuSurvey>& earlier) {
  std::vector<VendorTool> tools = vendor_tools(env);
  if (earlier && earlier->failure.empty()) {
    std::erase_if(tools, [&](const VendorTool& tool) { return tool.name != earlier->tool; });
  }
  GpuSurvey survey = first_answer(env, tools);
  const auto caller_pid = parse_integer(find_variable(env, "TRIMTAB_CALLER_PID").value_or(""));
  identify_processes(survey.cards, owner_mark, caller_pid.value_or(0));
  if (depends_on_cuda_order(env, survey)) {
    survey.cuda_order = earlier && earlier->cuda_order ? earlier->cuda_order : read_cuda_order(env);
  }
  return survey;
}

GpuVendor guess_gpu_vendor(const std::vector<std::string>& env) {
  if (os::exists("/dev/nvidiactl")) return GpuVendor::kNvidia;
  if (os::exists("/dev/kfd")) return GpuVendor::kAmd;
  if (GpuTool::find("nvidia-smi", env)) return GpuVendor::kNvidia;
  const bool is_amd = GpuTool::find("amd-smi", env) || GpuTool::find("rocm-smi", env) || selects_amd_gpus(env) ||
                      !find_variable(env, kHipDevices).value_or("").empty();
  return is_amd ? GpuVendor::kAmd : GpuVendor::kNvidia;
}

}  // namespace trimtab::agent
