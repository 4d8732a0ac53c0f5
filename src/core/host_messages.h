#pragma once
// What the engine orders of its hosts, and what it is told about them. src/fleet stands between the two.
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/agent_messages.h"
#include "core/trial.h"

namespace trimtab {

// Names a host. A standing host, such as an SSH server, is listed in the config and lasts for the run. An on-demand
// host is a job or pod that is made for a trial. The id is empty for this machine and its state folder.
using HostId = std::string;
inline const HostId kThisMachine;

inline const HostId& host_of(const Placement& placement) {
  return placement.executor.empty() ? kThisMachine : placement.host;
}

// This tolerance lets ten shares of 0.1 fill a GPU.
inline constexpr double kResourceTolerance = 1e-9;

// How many workers with these resources fit on one GPU. A fraction never spans two GPUs.
inline double workers_per_gpu(const Resources& each) {
  return each.gpus > 0 && each.gpus < 1 ? std::floor((1 / each.gpus) + kResourceTolerance) : 1;
}

// How many GPUs these workers need together.
inline std::int64_t gpus_for(std::int64_t workers, const Resources& each) {
  return std::llround(std::ceil(static_cast<double>(workers) / workers_per_gpu(each)) * std::ceil(each.gpus));
}

// What the engine needs to know of one executor.
struct ExecutorInfo {
  // One of the executor's standing hosts.
  struct Standing {
    HostId id;
    std::optional<std::int64_t> slots;
    std::string address;  // how the other hosts reach this one; if empty, its agent finds an address
  };

  std::string key;    // identifies the executor in Placement::executor
  std::string label;  // names the executor in messages
  std::vector<Standing> hosts;
  bool on_demand = false;                 // the executor makes hosts as trials need them
  std::optional<std::int64_t> max_hosts;  // the limit on on-demand hosts that are open at once
  bool reuse = false;                     // an on-demand host is kept for further trials
  bool needs_transfer = false;            // the hosts do not share the state folder
  bool retired = false;                   // the executor has left the spec, and only finishes its running trials
  Millis lost_after = 0;                  // how long a host may be unreachable before its attempts count as lost
  // How many of a gang's workers share an on-demand host. By default, as many as the largest of `nodes` holds, or all.
  std::optional<std::int64_t> workers_per_host;
  std::vector<HostFacts> nodes;  // the machines behind the on-demand hosts; empty if they are not known
  Resources from_options;        // for each worker; an amount above zero replaces the sweep's own
  bool grants_groups = false;    // the hosts of an OpenHost::group start together or not at all
};

// ---- Orders. Each is safe to repeat. All but OpenHost and CloseHost are dropped while the host has no connection.

// Has an on-demand host made, or found again after a restart.
struct OpenHost {
  std::string executor;
  Resources resources;    // for each worker
  bool was_used = false;  // the host has run before, so it must be found and is not made anew
  std::int64_t workers = 1;
  std::vector<HostId> group;  // for a gang on several hosts: all of them, rank 0's first
};

// Gives an on-demand host back to its platform.
struct CloseHost {};

// Asks whether the platform caused the attempt's end. The answer is ExitConfirmed or HostTerminating.
struct ConfirmExit {
  AttemptKey key;
};

// Copies a checkpoint from the host into the state folder. The answer is CheckpointCollected.
struct CollectCheckpoint {
  TrialId trial = 0;
  CheckpointId id;
};

// Copies an ended worker's log, and for rank 0 the trial's folder, into the state folder. The answer is FilesCollected.
struct CollectFiles {
  AttemptKey key;
};

// Deletes from the state folder what a trial wrote in its working folder.
struct DropFiles {
  TrialId trial = 0;
};

// Something that the engine wants done on one host.
struct Order {
  HostId host;
  std::variant<AgentCommand, OpenHost, CloseHost, ConfirmExit, CollectCheckpoint, CollectFiles, DropFiles> what;
};

// ---- Updates about a host

// The connection to the host has ended. That alone is no fault: hosts may take turns at a limited number of
// connections.
struct HostDisconnected {};

// The host cannot be reached. That holds until the next Welcome or HostPending.
struct HostUnreachable {
  std::string reason;
};

// The platform has not started the host yet, or has suspended it. An empty reason says that the wait is over.
struct HostPending {
  std::string reason;
};

// The host is still alive, so the attempt ended as its agent says.
struct ExitConfirmed {
  AttemptKey key;
};

// A StopAttempt with kUndecided has reached this worker, so it will wait at its next report. Only remote hosts say so.
struct StopAcknowledged {
  AttemptKey key;
};

// The platform is taking the host away from the attempts that are on it now. Their records may still come.
struct HostTerminating {
  Exit verdict;          // how those attempts end, according to the platform
  bool returns = false;  // the host will run again, for later attempts
};

// Follows HostTerminating once no more records will come from the host's attempts.
struct HostGone {};

// The answer to CollectCheckpoint. A failure is final: an error that a new connection may cure ends the connection
// instead.
struct CheckpointCollected {
  TrialId trial = 0;
  CheckpointId id;
  std::string failure;
};

// The answer to CollectFiles. `failure` is empty on success, and otherwise final.
struct FilesCollected {
  AttemptKey key;
  std::string failure;
};

using HostUpdate =
    std::variant<Welcome, HostFacts, AttemptRecord, HostDisconnected, HostUnreachable, HostPending, ExitConfirmed,
                 StopAcknowledged, HostTerminating, HostGone, CheckpointCollected, FilesCollected>;

// The name of the on-demand host whose first worker has this key. It has only lower-case letters and digits, which
// every platform accepts.
inline HostId host_name_for(const std::string& experiment_id, AttemptKey key) {
  constexpr std::size_t kIdDigits = 12;
  return "tt" + experiment_id.substr(0, kIdDigits) + "t" + std::to_string(key.trial) + "a" +
         std::to_string(key.attempt) + (key.rank == 0 ? "" : "w" + std::to_string(key.rank));
}

}  // namespace trimtab
