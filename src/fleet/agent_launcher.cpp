#include "fleet/agent_launcher.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <csignal>

#include "agent/protocol/wire.h"
#include "executors/host_checks.h"
#include "os/socket.h"
#include "shipping/conduit.h"

namespace trimtab::fleet {
namespace {

using shipping::ConnectionLost;

constexpr Millis kLongestSilence = 120'000;
constexpr std::string_view kMark = "trimtab: ";

// Empty where this machine has no gzip, which is all that a bare host can be expected to unpack.
const std::string& gzipped_self() {
  static const std::string kPacked = [] {
    try {
      const os::File self = os::File::open_to_read("/proc/self/exe");
      os::Captured packed = os::run_program({.argv = {"gzip", "-1"}, .input = self.fd()}, kLongestSilence);
      return packed.succeeded() ? std::move(packed.output) : "";
    } catch (const os::Error&) {
      return std::string();
    }
  }();
  return kPacked;
}

// The agent is to outlast this login, so the relay that starts it moves to where systemd allows that.
std::string enter_line(const Approach& approach) {
  const RemoteLayout& lodging = approach.lodging.value();
  const bool starts_agent = approach.login && approach.role.front() == "relay";
  constexpr std::string_view kOwnScope = "systemd-run --user --scope --quiet";
  const std::string leave_session =
      fmt::format("if {} && {} && {} true </dev/null 2>/dev/null; then {}; fi; ", kLogoutKills, kUserLingers, kOwnScope,
                  lodging.exec_line(approach.role, kOwnScope));
  return fmt::format(R"sh({}; if [ -x "$agent" ]; then {}{}; fi; )sh"
                     R"sh(command -v gzip >/dev/null 2>&1 && form=gzip || form=bare; )sh"
                     R"sh(echo; echo "trimtab: missing $form $(uname -sm 2>/dev/null)")sh",
                     lodging.variables(), starts_agent ? leave_session : "", lodging.exec_line(approach.role));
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
  if (killed_) throw ConnectionLost("the connection is not wanted any more");
  // One for each direction: ssh makes its stdout non-blocking, which a script around it would not expect of stdin.
  auto [to_it, its_input] = os::socket_pair();
  auto [from_it, its_output] = os::socket_pair();
  errors_ = os::File(memfd_create("errors", MFD_CLOEXEC), "a program's stderr");
  program.input = its_input.fd();
  program.output = its_output.fd();
  program.errors = errors_.fd();
  pid_ = os::spawn(program);
  input_ = std::move(from_it);
  output_ = std::move(to_it);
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

void AgentLauncher::say(const std::string& line) const {
  shipping::write_fully(output(), line + "\n", kLongestSilence);
}

std::string AgentLauncher::read_reply() const {
  constexpr std::size_t kMostChatter = std::size_t{1} << 20;
  std::string line;
  for (std::size_t heard = 0; heard < kMostChatter; ++heard) {
    line += shipping::read_exactly(input(), 1, kLongestSilence);
    if (line.back() != '\n') continue;
    if (line.starts_with(kMark)) return std::string(trim(line));
    line.clear();
  }
  throw ConnectionLost("it prints without end, and not what a shell would");
}

void AgentLauncher::install(const std::string& request, const RemoteLayout& lodging) const {
  constexpr std::string_view kMissing = "trimtab: missing gzip ";
  if (!lodging.installed_agent.empty()) throw ConnectionLost("it has no " + lodging.installed_agent);
  const std::string system = request.substr(std::min(kMissing.size(), request.size()));
  if (!system.empty() && system != own_system()) {
    throw ConnectionLost(fmt::format("it is {}, and this trimtab runs on {} only", printable(system), own_system()));
  }
  const bool gzipped = request.starts_with(trim(kMissing)) && !gzipped_self().empty();
  const std::string bare = gzipped ? "" : os::read_file("/proc/self/exe");
  const std::string& program = gzipped ? gzipped_self() : bare;
  say(install_line(program.size(), gzipped));
  if (read_reply() != "trimtab: go") throw ConnectionLost("its shell does not do as it is told");
  try {
    shipping::write_fully(output(), program, kLongestSilence);
  } catch (const ConnectionLost&) {  // NOLINT(bugprone-empty-catch): its last words tell more
  }
  if (const std::string answer = read_reply(); answer != "trimtab: installed") {
    throw ConnectionLost(
        fmt::format("the agent cannot be installed in {}, which needs {} and must allow programs to run",
                    printable(answer.substr(answer.find(' ', kMark.size()) + 1)),
                    format_bytes(os::file_info("/proc/self/exe").value_or(os::FileInfo{}).bytes)));
  }
}

std::string AgentLauncher::log_in(const Approach& approach) try {
  const std::unique_ptr<Login> login = approach.login ? approach.login(killed_) : nullptr;
  start(login ? login->program() : approach.program);
  try {
    if (approach.lodging) say(enter_line(approach));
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

void AgentLauncher::enter(const Approach& approach) {
  std::string answer = log_in(approach);
  if (approach.lodging && answer.starts_with("trimtab: missing")) {
    install(answer, *approach.lodging);
    say(enter_line(approach));
    answer = read_reply();
  }
  if (answer != wire::kReady) throw ConnectionLost("it answers '" + printable(answer) + "'");
}

}  // namespace trimtab::fleet
