#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "os/file.h"

namespace trimtab::os {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Returns copies that must stay open until the spawn. They lie above every target, so that none is overwritten early.
std::vector<File> add_descriptors(posix_spawn_file_actions_t& actions, const Program& program) {
  std::vector<int> sources = {program.input, program.output, program.errors};
  sources.insert(sources.end(), program.more_descriptors.begin(), program.more_descriptors.end());
  const int count = static_cast<int>(sources.size());
  std::vector<File> copies;
  for (int target = 0; const int source : sources) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      const int copy = source < count ? copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count)).fd() : source;
      posix_spawn_file_actions_adddup2(&actions, copy, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  return copies;
}

ExitStatus exit_status(int status) {
  if (WIFSIGNALED(status)) return {.code = -1, .signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

// Reads both pipes until they close. False when the deadline comes first.
bool collect_output(const File& output, const File& errors, Millis deadline, ProgramResult& captured) {
  std::array<pollfd, 2> open = {{{.fd = output.fd(), .events = POLLIN}, {.fd = errors.fd(), .events = POLLIN}}};
  std::array<char, 16384> buffer;
  const auto take = [&](pollfd& polled, const File& pipe, std::string& text) {
    if (polled.revents == 0) return;
    const std::size_t count = pipe.read(buffer);
    text.append(buffer.data(), count);
    if (count == 0) polled.fd = -1;
  };
  while (open[0].fd >= 0 || open[1].fd >= 0) {
    const Millis left = deadline - monotonic_ms();
    if (left <= 0) return false;
    if (poll(open.data(), open.size(), static_cast<int>(std::min<Millis>(left, INT_MAX))) <= 0) continue;
    take(open[0], output, captured.output);
    take(open[1], errors, captured.errors);
  }
  return true;
}

// Polls, since older kernels lack the pidfds that waiting with a deadline needs. A program that has closed its output
// is about to end, so the pauses start at microseconds.
std::optional<ExitStatus> wait_until(int pid, Millis deadline) {
  for (useconds_t pause = 20;; pause = std::min<useconds_t>(pause + (pause / 4), 20'000)) {
    int status = 0;
    const pid_t ended = waitpid(pid, &status, WNOHANG);
    if (ended != 0) return ended > 0 ? exit_status(status) : ExitStatus{.code = -1};
    if (monotonic_ms() >= deadline) return std::nullopt;
    usleep(pause);
  }
}

// Empty when there is no bash. Relative entries of the PATH are skipped, since trials start in other folders.
std::string find_bash() {
  const std::string folders = environment_variable("PATH").value_or("") + ":/bin:/usr/bin:";
  for (std::size_t start = 0; start < folders.size(); start = folders.find(':', start) + 1) {
    std::string path = folders.substr(start, folders.find(':', start) - start) + "/bash";
    if (folders[start] == '/' && access(path.c_str(), X_OK) == 0 && is_file(path)) return path;
  }
  return "";
}

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), HOST_NAME_MAX) == 0 ? name.data() : "localhost";
}

int own_pid() { return getpid(); }

std::string own_executable() { return real_path("/proc/self/exe"); }

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::vector<std::string> environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

int spawn(const Program& program) {
  const std::string& executable = program.executable.empty() ? program.argv.at(0) : program.executable;
  const std::vector<char*> argv = pointers_to(program.argv);
  const std::vector<char*> env = program.env ? pointers_to(*program.env) : std::vector<char*>();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::vector<File> copies = add_descriptors(actions, program);
  if (!program.working_dir.empty()) posix_spawn_file_actions_addchdir_np(&actions, program.working_dir.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  std::memset(&signals, 0xff, sizeof signals);  // sigfillset leaves out two of glibc's, which would start ignored
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int code =
      posix_spawnp(&pid, executable.c_str(), &actions, &attributes, argv.data(), program.env ? env.data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Error("run " + program.argv.at(0), code);
  return pid;
}

std::vector<std::string> with_bash_if_present(std::vector<std::string> argv) {
  static const std::string kBash = find_bash();
  if (kBash.empty()) return argv;
  argv.front() = kBash;
  // Below sshd, bash would otherwise read ~/.bashrc even for a script.
  argv.insert(argv.begin() + 1, "--norc");
  return argv;
}

ExitStatus wait_for(int pid) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0) return {.code = -1};
  return exit_status(status);
}

std::optional<ExitStatus> wait_for(int pid, Millis timeout) { return wait_until(pid, monotonic_ms() + timeout); }

ProgramResult run_program(Program program, Millis timeout) {
  const Millis deadline = monotonic_ms() + timeout;
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  program.output = output.writer.fd();
  program.errors = errors.writer.fd();
  const int pid = spawn(program);
  output.writer.close();
  errors.writer.close();

  ProgramResult captured;
  std::optional<ExitStatus> status;
  if (collect_output(output.reader, errors.reader, deadline, captured)) status = wait_until(pid, deadline);
  if (!status) {
    captured.timed_out = true;
    kill(-pid, SIGKILL);
    // A process that is stuck in a driver survives even SIGKILL, so this wait has a deadline too.
    status = wait_until(pid, monotonic_ms() + 1000);
  }
  captured.status = status.value_or(ExitStatus{.code = -1, .signal = SIGKILL});
  return captured;
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? "signal " + std::to_string(signal) : std::string("SIG") + name;
}

}  // namespace trimtab::os
