#pragma once
// What the engine and an agent say to each other. src/agent puts these on the wire.
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/decision_steps.h"
#include "core/ids.h"
#include "core/project_files.h"
#include "core/spec.h"
#include "core/text.h"
#include "core/value.h"

namespace trimtab {

struct Gpu {
  std::string id;       // opaque: whatever CUDA_VISIBLE_DEVICES takes
  std::string used_by;  // "process 4242 (Xorg)" when something other than this agent's trials uses it
};

struct HostFacts {
  std::string name;
  double cpus = 0;
  std::int64_t memory_bytes = 0;
  std::vector<Gpu> gpus;
  std::string gpu_note;  // where the list came from, or why it is empty
};

// All that an agent needs to run one attempt. The agent adds the TRIMTAB_* variables.
struct Launch {
  std::vector<std::string> argv;
  std::vector<NamedText> env;           // set over the agent's environment
  std::vector<NamedText> env_defaults;  // set only where neither has the name
  std::string working_dir;
  FolderPlan folder;
  bool discard_files = false;  // what the trial's earlier attempts wrote is not to be put back
  Params params;
  std::vector<NamedText> files;  // written into the trial's folder first
  std::vector<NamedText> metric_patterns;
  std::vector<std::string> decisive_metrics;  // the objectives, and then those that are constrained
  DecisionSteps decision_steps;
  CheckpointId restore;  // empty: a fresh start
  std::int64_t restore_step = 0;
  std::optional<Millis> time_limit;
  Millis grace = 0;
  std::int64_t log_bytes = 0;
  std::vector<std::string> outputs;    // each is made an empty layout::output_dir first
  Protocols protocols;                 // those that the agent serves to the trial
  std::string experiment_id;           // for the protocols, which derive their own ids from it
  bool checkpoints_in_params = false;  // the parameters name a folder to load from and one to save into
  bool in_gang = false;                // then rank 0's agent chooses MASTER_PORT, and MASTER_ADDR unless `env` has it
  std::int64_t shared_cards = 0;       // of a job or pod whose workers have fractions: the agent shows this one its own
  bool prefers_bash = false;           // argv is [/bin/sh, -c, SCRIPT], and bash takes sh's place where the host has it
  Millis placed = 0;  // when the attempt got its place, which tells it from a forgotten one of the same key
};

// ---- From the agent

struct Spawned {
  std::int64_t pid = 0;
  std::string meeting_point;  // ADDRESS:PORT, from rank 0 of a gang
};

struct SavedCheckpoint {
  CheckpointId id;
  std::int64_t bytes = 0;
};

struct Report {
  std::optional<std::int64_t> step;
  Value metrics;                              // a map, without the reserved keys
  std::optional<SavedCheckpoint> checkpoint;  // complete, synced and in the agent's keeping
  bool awaits_verdict = false;                // the trial waits for Proceed or StopAttempt
  bool final = false;                         // the trial's result, as against a point of its curve
  bool provisional = false;  // its step may still get other values, and is over only when a later one appears
  bool restored = false;     // the program is known to have loaded the checkpoint that its attempt was given
  bool new_pass = false;     // it begins a further fold, whatever its step
};

// Something the user should know that does not end the attempt, such as a report that could not be read.
struct Remark {
  std::string text;
};

// The last record of an attempt, sent once none of its processes is left.
struct Exit {
  enum class Cause : std::uint8_t {
    kExited,        // by itself, with `code`
    kSignaled,      // by the signal `code`, which the agent did not send
    kTimedOut,      // it ran past Launch::time_limit
    kStopped,       // StopAttempt reached it while it ran
    kLost,          // its agent died, or does not know it
    kNotStarted,    // it could not be executed
    kDiskFull,      // the agent could not store what it produced
    kPreempted,     // its platform took the host away
    kHostTrouble,   // the machine had no process, descriptor or folder to start it with
    kNoCheckpoint,  // the one that it was to start from has been deleted
  };

  Cause cause = Cause::kExited;
  std::int64_t code = 0;
  std::string detail;  // in words, for every cause but kExited and kStopped
  std::string stderr_tail;
  std::vector<std::string> params_read;  // what it looked up through the SDK; empty when it may have read everything
  bool left_files = false;               // from its working folder, in the trial's own
};

// An attempt's records are numbered from 0 and kept until it is released, so each can be counted exactly once.
struct AttemptRecord {
  AttemptKey key;
  std::int64_t index = 0;
  Millis time = 0;
  std::variant<Spawned, Report, Remark, Exit, FileUse> body;
};

// The agent's first message on every connection.
struct Welcome {
  HostFacts host;
  std::string home;                       // the absolute path of its folder
  std::vector<AttemptKey> held;           // attempts that it runs or has records of
  std::vector<CheckpointId> checkpoints;  // on its disk
};

// ---- To the agent. Each is safe to repeat.

// Asks for an attempt's records from index `from` on, and starts it if the agent has never seen it.
// An unknown attempt with `from` above 0 is not started: its record `from` is an Exit with kLost.
struct StartAttempt {
  AttemptKey key;
  std::int64_t from = 0;
  Launch launch;
};

// A notice that the SDK sees, then SIGTERM, then SIGKILL.
struct StopAttempt {
  enum class When : std::uint8_t {
    kNow,
    kWithSignal,  // SIGTERM comes with the notice, as it does where a platform ends the host
    kUndecided,   // each report waits, until a later StopAttempt gives the step
    kAtStep,      // the notice takes effect with the first report of `step` or a later one
  };

  AttemptKey key;
  When when = When::kNow;
  std::int64_t step = 0;
};

// Lets a trial go on that waits at the report with this record index.
struct Proceed {
  AttemptKey key;
  std::int64_t index = 0;
};

// The attempt's records are stored or unwanted: kill it if it still runs, and delete its spool.
struct ReleaseAttempt {
  AttemptKey key;
};

struct DropCheckpoint {
  CheckpointId id;
};

using AgentCommand = std::variant<StartAttempt, StopAttempt, Proceed, ReleaseAttempt, DropCheckpoint>;

}  // namespace trimtab
