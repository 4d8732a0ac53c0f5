#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  GpuTool(std::string path, std::vector<std::string> env);

  std::string path_;
  std::vector<std::string> env_;
};

// The number in "42" or "42 MiB". nullopt for "[N/A]", "[Not Supported]", "Insufficient Permissions" and the like.
std::optional<std::int64_t> leading_figure(std::string_view text);

// "chrome" for "/opt/chrome/chrome --type=gpu-process". Empty for "[Not Found]" and the like.
std::string listed_program_name(std::string_view text);

}  // namespace trimtab::agent
