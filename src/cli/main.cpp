#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <tuple>

#include "agent/agent.h"
#include "cli/arguments.h"
#include "cli/nnictl/nnictl.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/front_end.h"
#include "document/secrets.h"
#include "executors/ssh/askpass.h"
#include "os/process.h"

namespace trimtab {
namespace {

int run(const std::string& program, const std::vector<std::string>& words) {
  try {
    if (!words.empty() && words.front() == "agent") return run_agent({words.begin() + 1, words.end()});
    ssh::set_secret_reader(read_secret);
    if (const auto code = ssh::answer_prompt(words)) return *code;
    // A file that cannot grow is then an error with a message, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    return os::file_name(program) == "nnictl" ? nnictl::dispatch(words) : dispatch(words);
  } catch (const InputError& error) {
    print_error(error.what());
    return kBadInput;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kNoResult;
  }
}

// A Python process that ignores SIGCHLD cannot learn its children's exit codes, so the package names a pipe for the
// code. Returns -1 when there is none. Neither the pipe nor its variable is passed on.
int take_exit_code_pipe() {
  constexpr const char* kVariable = "TRIMTAB_EXIT_CODE_FD";
  const auto pipe = static_cast<int>(parse_integer(os::environment_variable(kVariable).value_or("")).value_or(-1));
  unsetenv(kVariable);
  return fcntl(pipe, F_SETFD, FD_CLOEXEC) == 0 ? pipe : -1;
}

// The Python package says that it is the caller. Trials, which may run trimtab themselves, do not inherit that.
void take_front_end() {
  constexpr const char* kVariable = "TRIMTAB_FRONT_END";
  const auto name = os::environment_variable(kVariable);
  unsetenv(kVariable);
  if (name) set_front_end(name == "tune" ? FrontEnd::kPythonTune : FrontEnd::kPython);
}

}  // namespace
}  // namespace trimtab

int main(int count, char** words) {
  // An ignored SIGCHLD is inherited, and has the kernel discard every child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  trimtab::take_front_end();
  const int pipe = trimtab::take_exit_code_pipe();
  const auto code = static_cast<unsigned char>(trimtab::run(count > 0 ? words[0] : "", {words + 1, words + count}));
  if (pipe >= 0) std::ignore = write(pipe, &code, 1);
  // A searcher may still be working on an answer that nobody wants, so static objects must stay.
  std::_Exit(code);
}
