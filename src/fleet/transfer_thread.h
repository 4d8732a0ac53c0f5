#pragma once
#include <functional>
#include <memory>
#include <string>

#include "fleet/agent_launcher.h"
#include "os/event_loop.h"
#include "shipping/remote_home.h"

namespace trimtab::fleet {

// Why an errand failed.
struct TransferError {
  enum class Kind : std::uint8_t { kNone, kConnection, kTransfer, kDiskFull };

  Kind kind = Kind::kNone;
  std::string message;
  std::string errors;  // what the connection's process wrote to stderr

  explicit operator bool() const { return kind != Kind::kNone; }
};

// Does all that blocks for one host, in order and on a thread of its own. Destroying it never waits: it ends the host's
// connections, and no `done` is called afterwards.
class TransferThread {
 public:
  using Done = std::function<void(const TransferError&)>;

  // `to_files` is taken when the first file has to travel.
  TransferThread(os::EventLoop& loop, Approach to_files, std::string state_dir);
  TransferThread(const TransferThread&) = delete;
  TransferThread& operator=(const TransferThread&) = delete;
  ~TransferThread();

  // Opens the connection for messages.
  void connect(Approach to_agent, Done done);
  // Descriptors for that connection, once it stands.
  [[nodiscard]] os::Pipe agent_stream() const;
  [[nodiscard]] std::string agent_errors() const;

  // The errand must own what it uses, since it may outlast everything else.
  void carry(std::function<void(shipping::RemoteHome&)> errand, Done done);
  [[nodiscard]] bool is_busy() const;

 private:
  struct State;
  void start_thread();
  void run(std::function<void()> work, AgentLauncher& through, Done done);

  std::shared_ptr<State> state_;
  os::Timer thread_timer_;
};

}  // namespace trimtab::fleet
