#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "executors/executor.h"
#include "fleet/agent_launcher.h"
#include "shipping/remote_home.h"

namespace trimtab::fleet {

// Why connecting to a host, or moving files there or back, has failed. It is false if nothing has.
struct TransferError {
  enum class Kind : std::uint8_t {
    kNone,
    kConnection,  // the connection broke, fell silent or was refused
    kClosed,      // the connection was closed, and only `errors` can tell why
    kUnfitHost,   // the agent cannot run on the host
    kTransfer,    // a file could not be read or written, and the connection is still good
    kDiskFull,    // the same, for want of room at the receiver
  };

  Kind kind = Kind::kNone;
  std::string message;
  std::string errors;  // what the connection's process, such as ssh, wrote to stderr

  explicit operator bool() const { return kind != Kind::kNone; }
  [[nodiscard]] bool ends_connection() const { return *this && kind != Kind::kTransfer && kind != Kind::kDiskFull; }
};

// The I/O under one HostConnection: a stream for the agent's messages, and another for files. No call blocks.
// Destroying the transport closes both streams without waiting, and no `done` is called afterwards.
class HostTransport {
 public:
  using Done = std::function<void(const TransferError&)>;
  // A transfer may block. It must own what it uses, since it may outlast the transport.
  using Transfer = std::function<void(shipping::RemoteHome&)>;

  virtual ~HostTransport() = default;

  // Opens the stream for messages. `done` is called from the loop, or from within this call.
  virtual void connect(Done done) = 0;
  // Sends the Hello, once `connect` has succeeded. The link must be destroyed before the transport.
  virtual std::unique_ptr<AgentLink> open_link(const wire::Hello& hello, AgentHandlers handlers) = 0;
  // The end of what the process behind that stream has written to stderr.
  [[nodiscard]] virtual std::string agent_errors() const = 0;

  // Transfers run one at a time, in order. `done` is called from the loop.
  virtual void transfer(Transfer work, Done done) = 0;
  // Whether some `done` is yet to be called.
  [[nodiscard]] virtual bool is_busy() const = 0;
};

// The ways to a host's agent and to its files.
struct HostRoutes {
  std::optional<AgentRoute> to_agent;  // none: messages go through the folder `mailbox`
  std::string mailbox;
  AgentRoute to_files;  // taken when the first file has to travel
};

// The real transport, which does all that blocks on a thread of its own.
std::unique_ptr<HostTransport> make_transport(os::EventLoop& loop, HostRoutes routes, std::string state_dir);

}  // namespace trimtab::fleet
