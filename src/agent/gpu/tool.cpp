#include "agent/gpu/tool.h"

#include <unistd.h>

#include <utility>

#include "agent/process/trial_setup.h"
#include "agent/reporting/report_line.h"
#include "core/error.h"
#include "core/text.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

// Without persistence mode, the driver takes seconds to wake each card.
constexpr Millis kToolTimeout = 20'000;

}  // namespace

std::optional<GpuTool> GpuTool::find(const std::string& name, const std::vector<std::string>& env) {
  const std::string folders = find_variable(env, "PATH").value_or("/usr/bin") + ":/opt/rocm/bin:/usr/lib/wsl/lib";
  for (const std::string& folder : split(folders, ':')) {
    std::string path = std::string(folder).append("/").append(name);
    if (os::is_file(path) && access(path.c_str(), X_OK) == 0) return GpuTool(std::move(path), env);
  }
  return std::nullopt;
}

std::string GpuTool::ask(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), path_);
  const os::ProgramResult result = os::run_program({.argv = std::move(arguments), .env = env_}, kToolTimeout);
  const std::string name = os::file_name(path_);
  if (result.timed_out) throw InputError(name + " gave no answer within " + format_duration(kToolTimeout));
  if (!result.succeeded()) throw InputError(name + " failed with " + excerpt(trim(result.output + result.errors)));
  return result.output;
}

std::string GpuTool::ask_if_able(std::vector<std::string> arguments) const try {
  return ask(std::move(arguments));
} catch (const std::runtime_error&) {
  return "";
}

std::optional<std::int64_t> leading_figure(std::string_view text) {
  text = trim(text);
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

std::string listed_program_name(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[') || text == "N/A" || text == "Insufficient Permissions") return "";
  text = text.substr(0, text.find(" -"));  // a browser is listed with its arguments
  text = text.substr(text.find_last_of("/\\") + 1);
  return std::string(text.substr(0, text.find(' ')));
}

}  // namespace trimtab::agent
