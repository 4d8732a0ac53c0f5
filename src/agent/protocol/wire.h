#pragma once
// The messages between a controller and an agent, each one line of JSON. docs/protocol.md describes them.
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/agent_messages.h"
#include "core/own_entries.h"

namespace trimtab::wire {

constexpr std::int64_t kVersion = 4;

// The controller's first message. A Hello of another version decodes to that version alone.
struct Hello {
  std::int64_t version = kVersion;
  std::string experiment_id;
  std::vector<std::string> env;  // "NAME=value": what trials inherit from now on
  Value options = Value::map();  // the executor's options for this host
  bool want_gpus = false;
  bool own_env = false;  // `env` only adds to the agent's own environment
  Millis patience = 0;   // the agent closes a connection that is silent for this long; 0: never
  // Set in a run's first Hello to a host. Before its Welcome, the agent ends all other attempts and sets their files
  // aside.
  std::optional<KnownAttempts> known;
};

// Asks for a Pong. The controller's pings also keep the agent from closing a quiet connection.
struct Ping {};

// The answer to a Ping. An agent takes its messages in order, so it has seen all that came before the Ping.
struct Pong {
  Millis time = 0;       // by the host's clock
  bool leaving = false;  // the agent's platform has told it to end
};

// What `trimtab agent` prints, on a line of its own, once stdin and stdout lead where they were meant to.
inline constexpr std::string_view kReady = "trimtab: ready";

// Tells the agent to end all trials and exit. This needs no Hello, and every version understands it.
struct Dismiss {
  bool at_once = false;  // with SIGKILL
  bool vacate = false;   // the agent also deletes its home
};

// The agent's last message on a connection that it will not serve.
struct Refusal {
  std::string reason;
  int error_code = 0;  // an errno value, when the system is at fault; then `reason` completes "cannot ..."
};

// Throws os::Error when the system is at fault, and else InputError.
[[noreturn]] void throw_refusal(const Refusal& refusal);

using ToAgent = std::variant<Hello, Dismiss, Ping, AgentCommand>;
using FromAgent = std::variant<Welcome, HostFacts, AttemptRecord, Pong, Refusal>;

// Both decoders throw FormatError, and ignore keys that they do not know.
std::string encode(const ToAgent& message);
ToAgent decode_to_agent(std::string_view line);

std::string encode(const FromAgent& message);
FromAgent decode_from_agent(std::string_view line);

constexpr std::int64_t kSpoolFormat = 1;

// A spool's first line: what the next agent must know about the attempt. Another format decodes to that format alone.
struct SpoolHeader {
  std::int64_t format = kSpoolFormat;
  std::string experiment_id;
  std::string working_dir;
  Millis grace = 0;
  Millis placed = 0;  // as in Launch; 0 if the spool does not say
};

std::string encode_spool_header(const SpoolHeader& header);
SpoolHeader decode_spool_header(std::string_view line);

// A record's line is also its form in the spool, which adds keys of its own.
Value to_value(AttemptRecord record);
AttemptRecord record_from_value(Value value);

// The form in which the agent passes a working folder's plan to a keeper.
std::string encode_plan(const FolderPlan& plan);
FolderPlan decode_plan(std::string_view text);

}  // namespace trimtab::wire
