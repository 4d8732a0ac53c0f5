#pragma once
#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "executors/login.h"
#include "fleet/remote_layout.h"
#include "os/file.h"
#include "shipping/frame_stream.h"

namespace trimtab::fleet {

// How to start `trimtab agent ROLE` on a host.
struct AgentRoute {
  os::Program program;
  // If this is set, the program leads to `sh`, through which the agent is installed and run. Otherwise the program runs
  // the agent itself.
  std::optional<RemoteLayout> layout;
  std::string role;
  LoginStarter login;  // if set, this gives the program instead
};

// The agent cannot run on the host, which has another architecture or no place to install it.
class UnfitHost : public shipping::ConnectionLost {
 public:
  using ConnectionLost::ConnectionLost;
};

// Runs one process, such as ssh, and through it installs and starts the agent on another host. The process's stdin and
// stdout then lead to the agent.
class AgentLauncher {
 public:
  AgentLauncher() = default;
  AgentLauncher(const AgentLauncher&) = delete;
  AgentLauncher& operator=(const AgentLauncher&) = delete;
  ~AgentLauncher();

  // Blocks until the agent says that it is ready. Throws shipping::ConnectionLost.
  void launch(const AgentRoute& route);
  // The descriptors to read from the agent and to write to it. Both are -1 before `launch`.
  [[nodiscard]] int input() const { return input_.fd(); }
  [[nodiscard]] int output() const { return output_.fd(); }
  // The end of what the process has written to stderr.
  [[nodiscard]] std::string errors() const;
  // Ends the process, and with it whatever blocks on it. `errors` and `kill` may be called from any thread.
  void kill();

 private:
  void start(os::Program program);
  // Starts the program, and returns the host's first answer.
  std::string log_in(const AgentRoute& route);
  void write_line(const std::string& line) const;
  // The next line that is meant for us. Login scripts may print others.
  [[nodiscard]] std::string read_reply() const;
  void install(const std::string& request, const RemoteLayout& layout) const;

  mutable std::mutex mutex_;
  std::atomic<bool> killed_ = false;
  int pid_ = 0;
  os::File input_;
  os::File output_;
  os::File errors_;
};

}  // namespace trimtab::fleet
