#pragma once
// A keeper is a small process that runs one trial after another for the agent. As a subreaper it inherits every
// orphan of its trial, whatever session the orphan made, so it knows when the last one is gone. It also outlives a
// killed agent for just long enough to end them all. Its trials take turns in one working folder.
#include <sys/resource.h>

#include <cstdint>
#include <string_view>

#include "core/ids.h"
#include "core/text.h"

namespace trimtab::agent {

// The keeper's descriptors. Its stdout and stderr are pipes to the agent, which each trial inherits.
constexpr int kKeeperSocket = 0;
constexpr int kKeeperStdoutReader = 3;  // so that trials get no SIGPIPE when the agent dies
constexpr int kKeeperStderrReader = 4;
// Descriptor 5 shares the agent's lock on home::kKeepersLock.

// A message from the agent to a keeper. Both are the same program file, so messages cross the socket as they are.
struct KeeperOrder {
  // NOLINTNEXTLINE(performance-enum-size): leaves no padding
  enum class Kind : std::int32_t { kRun, kEnd, kStoreFiles, kQuit };

  Kind kind = Kind::kQuit;
  std::uint32_t argument_count = 0;
  // kRun is followed by this much text, in parts that each end in a NUL: the working directory, the file for an
  // outcome that the agent misses, the working folder's plan as JSON, the arguments, and the variables. The second and
  // the third may be empty.
  std::uint64_t text_bytes = 0;
  std::uint64_t fork_key = 0;  // kRun: see fork_parent.h
  Millis delay = 0;            // kEnd: until SIGTERM
  Millis grace = 0;            // from SIGTERM to SIGKILL
  // The rest is for kRun, as in project::AttemptSetup.
  AttemptKey key;
  std::int32_t in_gang = 0;
  std::int32_t discard_files = 0;
};

// A message from a keeper to the agent.
struct KeeperEvent {
  enum class Kind : std::int32_t {  // NOLINT(performance-enum-size): leaves no padding
    kSpawned,
    kUsedFiles,  // its text is a record with a FileUse
    kEnded,
    kStoredFiles,  // answers kStoreFiles
  };

  Kind kind = Kind::kEnded;
  std::uint32_t text_bytes = 0;  // of the text that follows the event
  std::int32_t pid = 0;
  // For kEnded and kStoredFiles: the errno of a failure with the working folder. The text says what failed.
  std::int32_t folder_error = 0;
  std::int32_t has_files = 0;  // for kStoredFiles: the trial's folder has files now
  // The rest is for kEnded. A working folder is held until kStoreFiles, even if nothing was written there, since a
  // report that is yet to be read may name a checkpoint by a path through it.
  std::int32_t holds_folder = 0;
  std::int32_t wait_status = 0;
  std::int32_t chdir_error = 0;
  std::int32_t exec_error = 0;
  std::int32_t interrupted = 0;  // 1 when the keeper signaled the main process
  std::int32_t stuck_pid = 0;    // a process that outlasted SIGKILL; the keeper then exits
};

// Sends the event, from within a keeper. A dead agent is no error.
void send_event(KeeperEvent event, std::string_view text = {});

// The main function of a keeper. Its trials get `file_limit` as their limit on open files.
int run_keeper(rlim_t file_limit);

}  // namespace trimtab::agent
