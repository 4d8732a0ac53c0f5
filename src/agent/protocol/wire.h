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

constexpr std::int64_t kVersion = 3;

// The controller's first message. One of another version decodes to that version alone.
struct Hello {
  std::int64_t version = kVersion;
  std::string experiment_id;
  std::vector<std::string> env;  // "NAME=value": what trials inherit from now on
  Value options = Value::map();  // the executor's
  bool want_gpus = false;
  bool own_env = false;  // `env` only adds to the agent's own environment
  Millis patience = 0;   // the agent hangs up after so long a silence; 0: never
  // With a run's first hello to a host. The agent ends all other attempts and sets their files aside, before its
  // welcome.
  std::optional<KnownAttempts> known;
};

struct Ping {};

struct Pong {
  Millis time = 0;
  bool leaving = false;  // its platform has told it to end
};

// What `trimtab agent` prints, on a line of its own, once stdin and stdout lead where they were meant to.
inline constexpr std::string_view kReady = "trimtab: ready";

// End all trials and exit. It needs no Hello, and every version understands it.
struct Dismiss {
  bool at_once = false;  // with SIGKILL
  bool vacate = false;   // and delete the home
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

// A record's line is also its form in the spool, which adds keys of its own.
Value to_value(AttemptRecord record);
AttemptRecord record_from_value(Value value);

// Paths, arguments and variables need not be UTF-8. Those that are not travel as lists of bytes.
Value bytes_to_value(const std::string& bytes);
std::string bytes_from_value(const Value& value);

Value to_value(const FolderPlan& plan);
FolderPlan folder_plan_from_value(const Value& value);

}  // namespace trimtab::wire
