#include "cli/detach.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "os/process.h"

namespace trimtab {

std::optional<int> Detachment::fork_child() {
  os::Pipe pipe = os::make_pipe();
  const pid_t child = fork();
  if (child < 0) os::fail("start", "a background process");
  if (child == 0) {
    setsid();
    to_parent_ = std::move(pipe.writer);
    return std::nullopt;
  }
  pipe.writer.close();
  if (!pipe.reader.read_to_end().empty()) return kDone;
  const os::ExitStatus status = os::wait_for(child);
  return status.signal == 0 ? status.code : kNoResult;
}

void Detachment::complete(const std::string& state_dir) {
  const os::File log = os::File::open_to_append(controller_log_path(state_dir));
  dup2(os::File::open_to_read("/dev/null").fd(), STDIN_FILENO);
  dup2(log.fd(), STDOUT_FILENO);
  dup2(log.fd(), STDERR_FILENO);
  to_parent_.write("running");
  to_parent_.close();
}

void print_background_notice(const std::string& name, const std::string& state_dir) {
  print_line(
      fmt::format("{0} runs in the background, as process {1}.\n"
                  "`trimtab status {2}` shows it, and `trimtab stop {2}` ends it.",
                  name, os::own_pid(), display_path(state_dir)));
}

}  // namespace trimtab
