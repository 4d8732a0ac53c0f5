#pragma once
#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "executors/login.h"
#include "fleet/remote_layout.h"
#include "os/file.h"

namespace trimtab::fleet {

// How to get to `trimtab agent ROLE` on a host.
struct Approach {
  os::Program program;
  // If set, the program leads to `sh`, through which the agent is installed and run. Else it runs the agent itself.
  std::optional<RemoteLayout> lodging;
  std::vector<std::string> role;
  LoginStarter login;  // if set, it gives the program
};

// One process, such as ssh, whose stdin and stdout lead to another host.
class AgentLauncher {
 public:
  AgentLauncher() = default;
  AgentLauncher(const AgentLauncher&) = delete;
  AgentLauncher& operator=(const AgentLauncher&) = delete;
  ~AgentLauncher();

  // Blocks until the agent's role answers. Throws shipping::ConnectionLost.
  void enter(const Approach& approach);
  // To read from it and to write to it; -1 before `enter`.
  [[nodiscard]] int input() const { return input_.fd(); }
  [[nodiscard]] int output() const { return output_.fd(); }
  // The end of what the process has written to stderr.
  [[nodiscard]] std::string errors() const;
  // Ends the process, and with it whatever blocks on it. These two may be called from any thread.
  void kill();

 private:
  void start(os::Program program);
  // Starts the program, and returns the host's first answer.
  std::string log_in(const Approach& approach);
  void say(const std::string& line) const;
  // The next line that is meant for us. Login scripts may print others.
  [[nodiscard]] std::string read_reply() const;
  void install(const std::string& request, const RemoteLayout& lodging) const;

  mutable std::mutex mutex_;
  std::atomic<bool> killed_ = false;
  int pid_ = 0;
  os::File input_;
  os::File output_;
  os::File errors_;
};

}  // namespace trimtab::fleet
