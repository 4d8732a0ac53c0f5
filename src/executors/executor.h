#pragma once
// How the controller reaches the agent that runs its trials.
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/protocol/wire.h"
#include "core/options.h"
#include "os/event_loop.h"
#include "os/file.h"

namespace trimtab {

// The options of every executor, `local` first.
std::span<const ComponentSchema> executor_schemas();

// What this machine has to offer under the executor's options, without starting an agent. With `want_gpus` this may
// block for a few seconds.
HostFacts probe_host(const Component& executor, bool want_gpus);

// Which agent on this machine to connect to, and what to say in the Hello.
struct LocalAgentOptions {
  std::string state_dir;  // the folder must exist
  std::string experiment_id;
  Component executor;
  bool want_gpus = false;
  std::optional<KnownAttempts> known;  // as in wire::Hello
};

// What a link reports. All are called from the loop, never from within a call to the link, and may destroy the link.
struct AgentHandlers {
  std::function<void(Welcome)> on_welcome;                     // once, before the next two
  std::function<void(HostFacts)> on_host;                      // the use of the GPUs has changed
  std::function<void(std::vector<AttemptRecord>)> on_records;  // all that one read brought, in each attempt's order
  std::function<void(std::string reason)> on_closed;           // once; the link is of no further use
  std::function<void(wire::Pong)> on_pong;
  // The agent has refused the Hello, or sent what cannot be read. Without this handler, the loop's `run` throws.
  std::function<void(std::string reason)> on_refused;
};

// The controller's end of a conversation with one agent. Destroying it leaves the agent and its trials running.
class AgentLink {
 public:
  virtual ~AgentLink() = default;

  // Commands leave in order, with the next `flush` or when the loop's round ends. They need not wait for the welcome.
  virtual void send(const AgentCommand& command) = 0;
  virtual void flush() = 0;
  virtual void ping() = 0;
  // Has the agent kill what is left, delete its home and exit, which closes the link.
  virtual void vacate() = 0;
  // There is nothing more to do: the agent kills what is left and exits, keeping the records that were not
  // released. Blocks briefly, until it is gone. No handler is called afterwards.
  virtual void dismiss() = 0;
};

// Connects to the state folder's running agent, or starts one. After `on_closed`, connect again and repeat StartAttempt
// for each open attempt. Throws os::Error when no agent can be started. An agent that refuses (it speaks another
// version, serves another experiment, or holds the folder from another host) makes the loop's `run` throw InputError;
// one that cannot use the folder makes it throw os::Error.
std::unique_ptr<AgentLink> connect_agent(os::EventLoop& loop, const LocalAgentOptions& local, AgentHandlers handlers);

// Whether an agent lives in this state folder, so that trials may be running without a controller.
bool agent_is_alive(const std::string& state_dir);
// Makes such an agent end its trials in good order and exit, whichever experiment it serves, and waits for that. The
// next run finds them lost, with all their reports. Also ends what the trials of a killed agent left running.
void dismiss_agent(const std::string& state_dir);

// A link over whatever byte stream has been opened to an agent. It sends the Hello at once. `output` is closed where
// `input` serves both ways. `on_gone` runs once the agent has closed its end.
std::unique_ptr<AgentLink> link_over_stream(os::EventLoop& loop, os::File input, os::File output,
                                            const wire::Hello& hello, AgentHandlers handlers,
                                            std::function<void()> on_gone = nullptr);

}  // namespace trimtab
