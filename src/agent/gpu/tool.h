#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/gpu/survey.h"

namespace trimtab::agent {

// A vendor's program that reports on the GPUs, such as nvidia-smi.
class GpuTool {
 public:
  // Looks on the PATH in `env`, and then where ROCm and WSL install their tools.
  static std::optional<GpuTool> find(const std::string& name, const std::vector<std::string>& env);

  // Runs the tool and returns its output. Throws InputError when it fails or takes too long, and os::Error.
  [[nodiscard]] std::string ask(std::vector<std::string> arguments) const;
  // As `ask`, for what some cards and drivers do not tell. A failure gives no output.
  [[nodiscard]] std::string ask_if_able(std::vector<std::string> arguments) const;

 private:
  GpuTool(std::string path, std::vector<std::string> env) : path_(std::move(path)), env_(std::move(env)) {}

  std::string path_;
  std::vector<std::string> env_;
};

// The number in "42" or "42 MiB". nullopt for "[N/A]", "[Not Supported]", "Insufficient Permissions" and the like.
std::optional<std::int64_t> leading_figure(std::string_view text);

// "chrome" for "/opt/chrome/chrome --type=gpu-process". Empty for "[Not Found]" and the like.
std::string listed_program_name(std::string_view text);

// The three readers are in nvidia.cpp and amd.cpp, and throw InputError and os::Error. This one gives the cards in the
// order of their PCI addresses.
std::vector<GpuDevice> read_nvidia_smi(const GpuTool& smi);

// The cards' UUIDs as CUDA numbers them by default. Empty where the driver cannot be asked.
std::vector<std::string> read_cuda_order(std::vector<std::string> env);

// These two give the cards in the tool's order, with the numbers and UUIDs that ROCm's runtime has for them. rocm-smi
// does not tell which card a process uses, so it lists no processes.
std::vector<GpuDevice> read_amd_smi(const GpuTool& smi);
std::vector<GpuDevice> read_rocm_smi(const GpuTool& smi);

}  // namespace trimtab::agent
