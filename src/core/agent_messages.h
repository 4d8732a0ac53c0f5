#pragma once
// The messages between the engine and an agent, the process that runs trials on one host. src/agent/protocol encodes
// them.
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/decision_steps.h"
#include "core/declaration.h"
#include "core/ids.h"
#include "core/project_files.h"
#include "core/spec.h"
#include "core/text.h"
#include "core/value.h"

namespace trimtab {

// One GPU of a host.
struct Gpu {
  std::string id;       // opaque: whatever CUDA_VISIBLE_DEVICES takes
  std::string used_by;  // "process 4242 (Xorg)" when something other than this agent's trials uses it
};

// The hardware of a host, as its agent finds it.
struct HostFacts {
  std::string name;
  double cpus = 0;
  std::int64_t memory_bytes = 0;
  std::vector<Gpu> gpus;
  std::string gpu_note;  // where the list of GPUs came from, or why it is empty
};

// All that an agent needs to run one attempt. The agent adds the TRIMTAB_* variables.
struct Launch {
  std::vector<std::string> argv;
  std::vector<NamedText> env;           // overrides the agent's environment
  std::vector<NamedText> env_defaults;  // set only where neither `env` nor the agent's environment has the name
  std::string working_dir;
  FolderPlan folder;
  bool discard_files = false;  // the files that earlier attempts wrote are not put back into the working folder
  Params params;
  std::vector<NamedText> files;  // the names and contents of files that are written into the trial's folder first
  std::vector<NamedText> metric_patterns;
  std::vector<std::string> decisive_metrics;  // the metrics of the objectives, followed by those of the constraints
  DecisionSteps decision_steps;
  CheckpointId restore;  // the checkpoint to start from; empty for a fresh start
  std::int64_t restore_step = 0;
  std::optional<Millis> time_limit;
  Millis grace = 0;  // how long the program may take to end once it is told to stop
  std::int64_t log_bytes = 0;
  std::vector<std::string> outputs;    // the agent makes an empty layout::output_dir for each name
  Protocols protocols;                 // the protocols that the agent serves to the trial
  std::string experiment_id;           // the protocols derive their own ids from this one
  bool checkpoints_in_params = false;  // the parameters name a folder to load from and one to save into
  bool in_gang = false;                // rank 0's agent chooses MASTER_PORT, and MASTER_ADDR unless `env` has it
  // The number of GPUs in a job or pod whose workers each take a fraction of one. The agent picks this worker's GPU.
  std::int64_t shared_cards = 0;
  bool prefers_bash = false;  // argv is [/bin/sh, -c, SCRIPT], and bash takes sh's place where the host has it
  // When the attempt was placed. It tells the attempt from an older one with the same key; see KnownAttempts.
  Millis placed = 0;
};

// ---- From the agent

// The first record of an attempt: its process has started.
struct Spawned {
  std::int64_t pid = 0;
  std::string meeting_point;  // ADDRESS:PORT, from rank 0 of a gang
};

// A checkpoint that the agent has taken over from a trial. It is complete and synced to disk.
struct SavedCheckpoint {
  CheckpointId id;
  std::int64_t bytes = 0;
};

// Metrics and perhaps a checkpoint, as a trial reported them. StepMark explains the last four flags.
struct Report {
  std::optional<std::int64_t> step;  // none: the engine numbers the report; see engine/steps.h
  Value metrics;                     // a map, without the reserved keys
  std::optional<SavedCheckpoint> checkpoint;
  bool awaits_verdict = false;  // the trial waits for Proceed or StopAttempt
  bool final = false;
  bool provisional = false;
  bool restored = false;
  bool new_pass = false;
};

// Something the user should know that does not end the attempt, such as a report that could not be read.
struct Remark {
  std::string text;
};

// The last record of an attempt, sent once none of its processes is left.
struct Exit {
  enum class Cause : std::uint8_t {
    kExited,        // the program ended by itself, with the exit code `code`
    kSignaled,      // the program was killed by the signal `code`, which the agent did not send
    kTimedOut,      // the program ran past Launch::time_limit
    kStopped,       // the program was ended by StopAttempt
    kLost,          // the agent died, or does not know the attempt
    kNotStarted,    // the command could not be started; `code` is the errno if exec failed
    kDiskFull,      // the agent could not store the attempt's output
    kPreempted,     // the platform took the host away
    kHostTrouble,   // the machine had no process, descriptor or folder for the attempt
    kNoCheckpoint,  // the checkpoint to start from has been deleted
  };

  Cause cause = Cause::kExited;
  std::int64_t code = 0;
  std::string detail;  // the cause in words; empty for kExited and kStopped
  std::string stderr_tail;
  std::vector<std::string> params_read;  // what the program looked up through the SDK; empty if it may have read all
  bool left_files = false;               // files from the working folder were kept in the trial's folder
};

// One entry in the stream of what happens in an attempt. The records are numbered from 0, and the agent keeps them
// until ReleaseAttempt, so that the engine can count each exactly once.
struct AttemptRecord {
  AttemptKey key;
  std::int64_t index = 0;
  Millis time = 0;
  std::variant<Spawned, Report, Remark, Exit, FileUse, Declaration> body;
};

// The agent's first message on every connection.
struct Welcome {
  HostFacts host;
  std::string home;                       // the absolute path of the agent's folder; see layout.h
  std::vector<AttemptKey> held;           // the attempts that the agent runs or has records of
  std::vector<CheckpointId> checkpoints;  // the checkpoints on the host's disk
};

// ---- To the agent. Each command is safe to repeat.

// Asks for an attempt's records from index `from` on, and starts it if the agent has never seen it.
// An unknown attempt with `from` above 0 is not started: its record `from` is an Exit with kLost.
struct StartAttempt {
  AttemptKey key;
  std::int64_t from = 0;
  Launch launch;
};

// Ends an attempt: first with a notice that the SDK sees, then with SIGTERM, then with SIGKILL.
struct StopAttempt {
  enum class When : std::uint8_t {
    kNow,
    kWithSignal,  // SIGTERM comes with the notice, as it does where a platform ends the host
    kUndecided,   // the worker waits at each report, until a later StopAttempt gives the step
    kAtStep,      // the notice takes effect with the first report of `step` or a later one
  };

  AttemptKey key;
  When when = When::kNow;
  std::int64_t step = 0;
};

// Lets a trial continue that is waiting at the report with this record index.
struct Proceed {
  AttemptKey key;
  std::int64_t index = 0;
};

// Tells the agent that the attempt's records are stored or unwanted. It kills what still runs, and deletes them.
struct ReleaseAttempt {
  AttemptKey key;
};

// Deletes a checkpoint from the host's disk.
struct DropCheckpoint {
  CheckpointId id;
};

using AgentCommand = std::variant<StartAttempt, StopAttempt, Proceed, ReleaseAttempt, DropCheckpoint>;

}  // namespace trimtab
