#pragma once
// A keeper is a small process that runs one trial after another for the agent. As a subreaper it inherits every
// orphan of its trial, whatever session the orphan made, so it knows when the last one is gone. It also outlives a
// killed agent for just long enough to end them all.
#include <sys/resource.h>

#include <cstdint>

#include "core/text.h"

namespace trimtab::agent {

// The keeper's descriptors. Its stdout and stderr are pipes to the agent, which each trial inherits.
constexpr int kKeeperSocket = 0;
constexpr int kKeeperStdoutReader = 3;  // so that trials get no SIGPIPE when the agent dies
constexpr int kKeeperStderrReader = 4;
// Descriptor 5 shares the agent's lock on home::kKeepersLock.

// Agent and keeper are the same program file, so these two cross the socket as they are.
struct KeeperOrder {
  enum class Kind : std::int32_t { kRun, kEnd, kQuit };  // NOLINT(performance-enum-size): leaves no padding

  Kind kind = Kind::kQuit;
  std::uint32_t argument_count = 0;
  // kRun is followed by this much text, in parts that each end in a NUL: the working directory, the file for an
  // outcome that the agent misses (or nothing), the arguments, and the variables.
  std::uint64_t text_bytes = 0;
  std::uint64_t kinship = 0;  // kRun: see fork_parent.h
  Millis delay = 0;           // kEnd: until SIGTERM
  Millis grace = 0;           // from SIGTERM to SIGKILL
};

struct KeeperEvent {
  enum class Kind : std::int32_t { kSpawned, kEnded };  // NOLINT(performance-enum-size): leaves no padding

  Kind kind = Kind::kEnded;
  std::int32_t pid = 0;
  // The rest is for kEnded.
  std::int32_t wait_status = 0;
  std::int32_t chdir_error = 0;
  std::int32_t exec_error = 0;
  std::int32_t interrupted = 0;  // 1 when the keeper signaled the main process
  std::int32_t stuck_pid = 0;    // a process that outlasted SIGKILL; the keeper then exits
};

// The main function of a keeper. Its trials get `file_limit` as their limit on open files.
int run_keeper(rlim_t file_limit);

}  // namespace trimtab::agent
