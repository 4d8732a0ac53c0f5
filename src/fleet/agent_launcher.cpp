#include "fleet/agent_launcher.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <csignal>

#include "agent/protocol/wire.h"
#include "executors/host_checks.h"
#include "os/socket.h"

namespace trimtab::fleet {
namespace {

using shipping::ConnectionLost;

constexpr Millis kIoTimeout = 120'000;
constexpr std::string_view kMark = "trimtab: ";

// This program, compressed with gzip, which is all that a bare host can be expected to unpack. Empty if this machine
// has no gzip.
const std::string& gzipped_self() {
  static const std::string kPacked = [] {
    try {
      const os::File self = os::File::open_to_read("/proc/self/exe");
      os::ProgramResult packed = os::run_program({.argv = {"gzip", "-1"}, .input = self.fd()}, kIoTimeout);
      return packed.succeeded() ? std::move(packed.output) : "";
    } catch (const os::Error&) {
      return std::string();
    }
  }();
  return kPacked;
}

// Shell text that becomes the agent, or says that the agent is missing. The agent is to outlast this login, so the
// relay that starts it moves to a scope where systemd allows that.
std::string launch_line(const AgentRoute& route) {
  const RemoteLayout& layout = route.layout.value();
  const bool starts_agent = route.login && route.role == "relay";
  constexpr std::string_view kOwnScope = "systemd-run --user --scope --quiet";
  const std::string leave_session =
      fmt::format("if {} && {} && {} true </dev/null 2>/dev/null; then {}; fi; ", kLogoutKills, kUserLingers, kOwnScope,
                  layout.exec_line(route.role, kOwnScope));
  return fmt::format(R"sh({}; if [ -x "$agent" ]; then {}{}; fi; )sh"
                     R"sh(command -v gzip >/dev/null 2>&1 && form=gzip || form=bare; )sh"
                     R"sh(echo; echo "trimtab: missing $form $(uname -sm 2>/dev/null)")sh",
                     layout.variables(), starts_agent ? leave_session : "", layout.exec_line(route.role));
}

// The shell reads ahead, so the bytes may follow only once it has taken in the whole command and said so.
std::string install_line(std::size_t bytes, bool gzipped) {
  return fmt::format(R"sh(part="$agent.$$.{2}"; (umask 077; mkdir -p "$root/agents" && : >"$part") || exit; )sh"
                     R"sh(echo "trimtab: go"; head -c {0} {1} >"$part" && chmod 700 "$part" && )sh"
                     R"sh("$part" agent verify --hash {3} && mv -f "$part" "$agent" && echo "trimtab: installed" || )sh"
                     R"sh({{ rm -f "$part"; echo "trimtab: failed $root"; exit 1; }})sh",
                     bytes, gzipped ? "| gzip -dc" : "", os::now_ms(), own_hash());
}

}  // namespace

AgentLauncher::~AgentLauncher() {
  kill();
  if (pid_ != 0) os::wait_for(pid_);
}

void AgentLauncher::kill() {
  const std::scoped_lock lock(mutex_);
  killed_ = true;
  if (pid_ == 0) return;
  shutdown(input(), SHUT_RDWR);
  shutdown(output(), SHUT_RDWR);
  ::kill(-pid_, SIGKILL);
}

void AgentLauncher::start(os::Program program) try {
  const std::scoped_lock lock(mutex_);
  if (killed_) throw shipping::ConnectionClosed();
  // Each direction has its own socket: ssh makes its stdout non-blocking, which a script around it would not expect of
  // stdin.
  auto [to_child, child_input] = os::socket_pair();
  auto [from_child, child_output] = os::socket_pair();
  errors_ = os::File(memfd_create("errors", MFD_CLOEXEC), "a program's stderr");
  program.input = child_input.fd();
  program.output = child_output.fd();
  program.errors = errors_.fd();
  pid_ = os::spawn(program);
  input_ = std::move(from_child);
  output_ = std::move(to_child);
} catch (const os::Error& error) {
  throw ConnectionLost(error.what());
}

std::string AgentLauncher::errors() const {
  constexpr std::int64_t kLongest = 4096;
  const std::scoped_lock lock(mutex_);
  if (!errors_) return "";
  std::string text(kLongest, '\0');
  text.resize(errors_.read_at(std::max<std::int64_t>(0, errors_.size() - kLongest), text));
  return valid_utf8(text);
}

void AgentLauncher::write_line(const std::string& line) const {
  shipping::write_fully(output(), line + "\n", kIoTimeout);
}

std::string AgentLauncher::read_reply() const {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  std::string line;
  for (std::size_t count = 0; count < kMostBytes; ++count) {
    line += shipping::read_exactly(input(), 1, kIoTimeout);
    if (line.back() != '\n') continue;
    if (line.starts_with(kMark)) return std::string(trim(line));
    line.clear();
  }
  throw ConnectionLost("the host prints without end, and not what a shell would");
}

void AgentLauncher::install(const std::string& request, const RemoteLayout& layout) const {
  constexpr std::string_view kMissing = "trimtab: missing gzip ";
  if (!layout.installed_agent.empty()) throw ConnectionLost("it has no " + layout.installed_agent);
  const std::string system = request.substr(std::min(kMissing.size(), request.size()));
  if (!system.empty() && system != own_system()) {
    throw UnfitHost(fmt::format("it is {}, and this trimtab runs on {} only", printable(system), own_system()));
  }
  const bool gzipped = request.starts_with(trim(kMissing)) && !gzipped_self().empty();
  const std::string bare = gzipped ? "" : os::read_file("/proc/self/exe");
  const std::string& program = gzipped ? gzipped_self() : bare;
  write_line(install_line(program.size(), gzipped));
  if (read_reply() != "trimtab: go")
    throw ConnectionLost("the host's shell did not run the command that installs the agent");
  try {
    shipping::write_fully(output(), program, kIoTimeout);
  } catch (const ConnectionLost&) {  // NOLINT(bugprone-empty-catch): the host's reply tells more
  }
  if (const std::string answer = read_reply(); answer != "trimtab: installed") {
    throw UnfitHost(fmt::format("the agent cannot be installed in {}, which needs {} and must allow programs to run",
                                printable(answer.substr(answer.find(' ', kMark.size()) + 1)),
                                format_bytes(os::file_info("/proc/self/exe").value_or(os::FileInfo{}).bytes)));
  }
}

std::string AgentLauncher::log_in(const AgentRoute& route) try {
  const std::unique_ptr<Login> login = route.login ? route.login(killed_) : nullptr;
  start(login ? login->program() : route.program);
  try {
    if (route.layout) write_line(launch_line(route));
    std::string answer = read_reply();
    if (login) login->succeeded();
    return answer;
  } catch (const ConnectionLost&) {
    if (login) login->failed(errors());
    throw;
  }
} catch (const LoginWithheld& error) {
  const std::scoped_lock lock(mutex_);
  errors_.close();
  throw ConnectionLost(error.what());
}

void AgentLauncher::launch(const AgentRoute& route) {
  std::string answer = log_in(route);
  if (route.layout && answer.starts_with("trimtab: missing")) {
    install(answer, *route.layout);
    write_line(launch_line(route));
    answer = read_reply();
  }
  if (answer != wire::kReady) throw ConnectionLost("the host answers '" + printable(answer) + "'");
}

}  // namespace trimtab::fleet
