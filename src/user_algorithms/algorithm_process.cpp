#include "user_algorithms/algorithm_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include "core/json.h"
#include "os/socket.h"

namespace trimtab {
namespace {

constexpr Millis kTimeToShowStack = 500;

// Returns false when nothing has happened within the time.
bool await_descriptor(const os::File& file, int events, Millis patience) {
  pollfd watched{.fd = file.fd(), .events = static_cast<short>(events), .revents = 0};
  return poll(&watched, 1, static_cast<int>(std::clamp<Millis>(patience, 0, 60'000))) > 0;
}

// Leaves out the frames of algorithm_host.py, of the line that starts it, and of Python's import machinery.
// The result is empty if the user's code was not running.
std::string users_part_of(std::string_view stack) {
  std::vector<std::string> kept;
  bool has_frame = false;
  bool follows_host = false;
  for (std::string& line : split(stack, '\n')) {
    const bool is_start = follows_host && line.starts_with(R"(  File "<string>")");
    follows_host = line.starts_with(R"(  File "<trimtab>")");
    if (follows_host || is_start || line.starts_with(R"(  File "<frozen importlib)")) continue;
    has_frame = has_frame || line.starts_with("  File ");
    kept.push_back(std::move(line));
  }
  return has_frame ? join(kept, "\n") : "";
}

}  // namespace

AlgorithmProcess::AlgorithmProcess(os::Program program, const std::string& log_path) {
  auto [ours, theirs] = os::socket_pair();
  channel_ = std::move(ours);
  os::Pipe stacks = os::make_pipe();
  stacks_ = std::move(stacks.reader);
  stacks_.set_nonblocking();
  os::make_directories(os::parent_path(log_path));
  const os::File log = os::File::open_to_append(log_path);

  // The source travels in a variable, so that `ps` does not show the whole program.
  program.argv.insert(program.argv.end(),
                      {"-u", "-c", "import os; exec(compile(os.environ.pop('TRIMTAB_HOST'), '<trimtab>', 'exec'))"});
  if (!program.env) program.env = os::environment();
  program.env->push_back(std::string("TRIMTAB_HOST=").append(algorithm_host_source()));
  program.output = program.errors = log.fd();
  program.more_descriptors = {theirs.fd(), stacks.writer.fd()};
  pid_ = os::spawn(program);
}

AlgorithmProcess::~AlgorithmProcess() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  os::wait_for(pid_);
}

void AlgorithmProcess::send(const Value& message) {
  unsent_ += to_json(message) + "\n";
  flush();
}

// Messages for a process that has ended are dropped; `receive` reports its end.
void AlgorithmProcess::flush() {
  const ssize_t sent = ::send(channel_.fd(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(sent));
  } else if (errno != EAGAIN && errno != EINTR) {
    unsent_.clear();
  }
}

std::optional<Value> AlgorithmProcess::receive(Millis patience) {
  const Millis deadline = os::monotonic_ms() + patience;
  while (unread_.find('\n') == std::string::npos) {
    if (!await_descriptor(channel_, unsent_.empty() ? POLLIN : POLLIN | POLLOUT, deadline - os::monotonic_ms())) {
      if (os::monotonic_ms() >= deadline) return std::nullopt;
      continue;
    }
    if (!unsent_.empty()) flush();
    std::array<char, 16384> buffer;
    const ssize_t count = recv(channel_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) report_end();
    if (count > 0) unread_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  const std::size_t end = unread_.find('\n');
  Value reply = parse_json(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  if (const Value* error = reply.find("error")) throw std::runtime_error(std::string(trim(to_text(*error))));
  return reply;
}

void AlgorithmProcess::report_end() {
  const std::string stack = read_stack();
  const auto status = os::wait_for(pid_, kTimeToShowStack);
  if (!status) throw std::runtime_error("its process closed the connection");
  pid_ = 0;
  throw std::runtime_error((status->signal != 0 ? "its process was killed by " + os::signal_name(status->signal)
                                                : fmt::format("its process exited with code {}", status->code)) +
                           (stack.empty() ? "" : "\n" + stack));
}

std::string AlgorithmProcess::current_stack() {
  kill(pid_, SIGUSR1);
  return read_stack();
}

// Python writes the stack in many small pieces.
std::string AlgorithmProcess::read_stack() {
  constexpr Millis kPauseWithin = 50;
  std::string stack;
  std::array<char, 4096> buffer;
  while (await_descriptor(stacks_, POLLIN, stack.empty() ? kTimeToShowStack : kPauseWithin)) {
    const std::size_t count = stacks_.read(buffer);
    if (count == 0) break;
    stack.append(buffer.data(), count);
  }
  return users_part_of(valid_utf8(trim(stack)));
}

}  // namespace trimtab
