#include "agent/protocol/reach.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "agent/protocol/home.h"
#include "os/process.h"
#include "os/socket.h"

namespace trimtab::agent {
namespace {

void copy_stream(int from, int to) try {
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(from, buffer.data(), buffer.size()))) > 0;) {
    os::write_all(to, {buffer.data(), static_cast<std::size_t>(count)});
  }
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the other side has closed
}

}  // namespace

void note_socket(const std::string& path) try {
  os::write_file(home::kSocketNote, path);
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the agent is still found in the usual place
}

std::optional<os::File> try_connect_to_agent(const std::string& home_dir) {
  const std::string usual = os::socket_path(home_dir, "agent");
  if (auto socket = os::try_connect(usual)) return socket;
  // The note in a copy of the home leads to the original's agent, whose socket has another name.
  const std::string noted = os::try_read_file(home_dir + "/" + home::kSocketNote).value_or(usual);
  if (noted == usual || os::file_name(noted) != os::file_name(usual)) return std::nullopt;
  try {
    return os::try_connect(noted);
  } catch (const os::Error&) {
    return std::nullopt;  // another user's agent left it
  }
}

// A new agent is handed its first connection, so nobody waits for it to listen.
Connection connect_to_agent(const std::string& home_dir, const std::string& experiment_id) {
  if (auto socket = try_connect_to_agent(home_dir)) return {.socket = std::move(*socket)};
  os::make_directories(home_dir + "/" + home::kAgent);
  const os::File errors = os::File::open_to_append(home_dir + "/" + home::kErrors);
  auto [ours, theirs] = os::socket_pair();
  // Through /proc, since the program's file may have been replaced by another release.
  const int child =
      os::spawn({.argv = {"trimtab", "agent", "--home", os::absolute_path(home_dir), "--experiment", experiment_id},
                 .executable = "/proc/self/exe",
                 .input = theirs.fd(),
                 .output = theirs.fd(),
                 .errors = errors.fd()});
  return {.socket = std::move(ours), .child = child};
}

os::File await_agent(const std::string& home_dir) {
  constexpr os::Millis kTimeout = 20'000;
  constexpr useconds_t kPause = 10'000;
  for (const os::Millis start = os::monotonic_ms(); os::monotonic_ms() - start < kTimeout; usleep(kPause)) {
    if (auto socket = try_connect_to_agent(home_dir)) return std::move(*socket);
  }
  throw os::Error("reach the agent in " + home_dir, ECONNREFUSED);
}

void relay(const os::File& socket) {
  std::thread([fd = socket.fd()] {
    copy_stream(STDIN_FILENO, fd);
    shutdown(fd, SHUT_WR);
  }).detach();
  copy_stream(socket.fd(), STDOUT_FILENO);
}

}  // namespace trimtab::agent
