#include "agent/process/fork_parent.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>

#include "agent/process/keeper.h"
#include "agent/reporting/protocol.h"
#include "os/clock.h"
#include "os/process_table.h"

namespace trimtab::agent {
namespace {

constexpr std::string_view kForkRequest = "TRIMTAB_FORK=1";
constexpr int kAboveShellDescriptors = 64;
constexpr Millis kTimeForExitHandlers = 3000;
constexpr Millis kTimeToDie = 30'000;

// A fork is given these anew. Any other difference, such as in CUDA_VISIBLE_DEVICES or a thread count, may have been
// read by a library as it was loaded, and so takes another parent.
const std::string kTrialVariables =
    " TRIMTAB_PARAMS TRIMTAB_METRICS TRIMTAB_TRIAL_ID TRIMTAB_ATTEMPT TRIMTAB_TRIAL_DIR TRIMTAB_RESTORE TRIMTAB_STEP"
    " TRIMTAB_SCRATCH TRIMTAB_WORKER TRIMTAB_DECISIONS TRIMTAB_OWNER MASTER_ADDR MASTER_PORT TORCHELASTIC_RUN_ID " +
    std::string(kProtocolTrialVariables) + " ";

bool is_trial_variable(std::string_view variable) {
  return kTrialVariables.find(" " + std::string(variable.substr(0, variable.find('='))) + " ") != std::string::npos;
}

}  // namespace

std::uint64_t fork_key_of(std::string_view program, std::string_view env) {
  if (env.find('\0' + std::string(kForkRequest) + '\0') == std::string_view::npos) return 0;
  std::string shared(program);
  for (const std::string& variable : split(env, '\0')) {
    if (!is_trial_variable(variable)) shared.append(variable).push_back('\0');
  }
  return std::hash<std::string>()(shared) | 1U;
}

ForkParent::Offer ForkParent::offer(std::uint64_t fork_key) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  socket_ = os::File(ends[0]);
  fork_key_ = fork_key;
  const os::File theirs(ends[1]);
  os::File inherited(fcntl(theirs.fd(), F_DUPFD, kAboveShellDescriptors));
  if (!inherited) return {};
  std::string variable = std::string(kForkRequest) + " " + std::to_string(inherited.fd()) + " ";
  return {std::move(inherited), variable.append(trim(kTrialVariables))};
}

ForkParent::Message ForkParent::read() {
  std::array<char, 64> buffer;
  const ssize_t count = socket_ ? recv(socket_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT) : 0;
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) socket_.close();
    return {};
  }
  const std::vector<std::string> words = split({buffer.data(), static_cast<std::size_t>(count)}, ' ');
  const auto number = static_cast<int>(parse_integer(words.back()).value_or(0));
  if (words.front() == "parent") return {Message::Kind::kReady, number};
  if (words.front() == "trial" && number > 1) return {Message::Kind::kForked, number};
  return words.front() == "ended" ? Message{Message::Kind::kEnded, number} : Message{};
}

void ForkParent::send(std::string_view message) {
  if (::send(socket_.fd(), message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0) socket_.close();
}

void ForkParent::answer(bool agreed) { send(agreed ? "yes" : "no"); }

void ForkParent::accept(int pid) {
  pid_ = pid;
  answer(true);
}

std::optional<int> ForkParent::fork_trial(std::span<char* const> env) {
  std::string order = "run";
  for (const char* variable : env) {
    if (is_trial_variable(variable)) order.append(1, '\0').append(variable);
  }
  send(order);
  if (!socket_) return std::nullopt;
  // The parent may be importing what the last trial needed, which has no bound but the trial's own time limit.
  std::array<pollfd, 2> ready = {{{.fd = socket_.fd(), .events = POLLIN}, {.fd = kKeeperSocket, .events = POLLIN}}};
  TEMP_FAILURE_RETRY(poll(ready.data(), ready.size(), -1));
  const Message message = read();
  return message.kind == Message::Kind::kForked ? std::optional(message.number) : std::nullopt;
}

void ForkParent::forget() {
  socket_.close();
  pid_ = 0;
}

void ForkParent::dismiss() {
  const bool has_process = pid_ > 0;
  forget();
  const Millis start = os::monotonic_ms();
  for (useconds_t pause = 500; has_process; pause = std::min<useconds_t>(pause + (pause / 4), 50'000)) {
    pid_t collected = 0;
    while ((collected = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    const Millis overdue = os::monotonic_ms() - start - kTimeForExitHandlers;
    if (collected < 0 || overdue > kTimeToDie) return;
    if (overdue >= 0) {
      const auto is_child = [self = getpid()](const os::ProcessEntry& entry) { return entry.parent == self; };
      for (const auto& process : os::process_trees(os::list_processes(), is_child))
        os::send_signal(process.id, SIGKILL);
    }
    usleep(pause);
  }
}

bool has_child_besides(int pid) {
  if (const auto children = os::try_read_file("/proc/thread-self/children"))
    return trim(*children) != std::to_string(pid);
  return std::ranges::any_of(os::list_processes(), [pid, self = getpid()](const os::ProcessEntry& entry) {
    return entry.parent == self && entry.id.pid != pid;
  });
}

}  // namespace trimtab::agent
