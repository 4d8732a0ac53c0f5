#pragma once
#include <optional>
#include <string>
#include <vector>

#include "os/clock.h"

namespace trimtab::os {

std::string host_name();
int own_pid();
// The absolute path of the running program.
std::string own_executable();

std::optional<std::string> environment_variable(const std::string& name);
// Every variable, as "NAME=value".
std::vector<std::string> environment();

// What to start, and how. A child starts with default signal handling and no descriptors but those given.
struct Program {
  std::vector<std::string> argv;
  std::string executable;                       // empty: argv[0], looked up in this process's PATH
  std::optional<std::vector<std::string>> env;  // none: this process's
  std::string working_dir;                      // empty: this process's
  int input = -1;                               // each is a descriptor, or -1 for /dev/null
  int output = -1;
  int errors = -1;
  std::vector<int> more_descriptors;  // become 3, 4 and so on
};

// Starts a program in a session of its own, out of reach of this terminal's Ctrl-C and hang-up. Returns its pid.
int spawn(const Program& program);

// For [/bin/sh, -c, SCRIPT]: the same script under this machine's bash, or `argv` itself where there is none.
std::vector<std::string> with_bash_if_present(std::vector<std::string> argv);

// How a process ended.
struct ExitStatus {
  int code = 0;    // -1 when a signal ended the process, or when it could not be waited for
  int signal = 0;  // 0 when it exited
};
// Waits for a child of this process to end, and reaps it.
ExitStatus wait_for(int pid);
// The same for a child that is about to end; nullopt if it has not ended after `timeout`.
std::optional<ExitStatus> wait_for(int pid, Millis timeout);

// The outcome of running a program to its end, with what it printed.
struct ProgramResult {
  ExitStatus status;
  bool timed_out = false;  // if so, the program was killed with its process group
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return !timed_out && status.code == 0; }
};
// Runs a program to its end, capturing in place of its `output` and `errors`. Throws Error if it cannot start.
ProgramResult run_program(Program program, Millis timeout);

// "SIGSEGV", or "signal 40" for one without a name.
std::string signal_name(int signal);

}  // namespace trimtab::os
