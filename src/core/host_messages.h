#pragma once
// What the engine asks of its hosts, and what it hears of them. The controller's fleet stands between the two.
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/agent_messages.h"
#include "core/trial.h"

namespace trimtab {

// A standing host's name in the config, or the name of a job or pod. Empty for this machine and its state folder.
using HostId = std::string;
inline const HostId kThisMachine;

inline const HostId& host_of(const Placement& placement) {
  return placement.executor.empty() ? kThisMachine : placement.host;
}

// How many workers fit on a card. A fraction does not span two.
inline double shares_of_a_card(const Resources& each) {
  constexpr double kSlack = 1e-9;
  return each.gpus > 0 && each.gpus < 1 ? std::floor((1 / each.gpus) + kSlack) : 1;
}

inline std::int64_t cards_for(std::int64_t workers, const Resources& each) {
  return std::llround(std::ceil(static_cast<double>(workers) / shares_of_a_card(each)) * std::ceil(each.gpus));
}

// What the engine needs to know of one executor.
struct ExecutorTerms {
  struct Standing {
    HostId id;
    std::optional<std::int64_t> slots;
    std::string address;  // by which the other hosts reach it; empty: its agent finds one
  };

  std::string key;    // Placement::executor
  std::string label;  // for people
  std::vector<Standing> hosts;
  bool on_demand = false;
  std::optional<std::int64_t> most_hosts;  // on demand
  bool reuse = false;
  bool needs_transfer = false;
  bool retired = false;  // it only sees its running trials to their end
  Millis lost_after = 0;
  // On demand: how many of a gang's workers share a host. Without it, as many as the largest of `nodes` holds, or all.
  std::optional<std::int64_t> workers_per_host;
  std::vector<HostFacts> nodes;  // the machines behind the hosts; none if that is not known
  Resources from_options;        // for each worker; what is not zero is asked for in place of the sweep's own
  bool grants_groups = false;    // the hosts of an OpenHost::group start together or not at all
};

// ---- Orders. Each is safe to repeat. Those for a host without a connection are dropped, but for the first two.

// Has a host made on demand, or found again.
struct OpenHost {
  std::string executor;
  Resources resources;    // for each worker
  bool was_used = false;  // then it is not made anew
  std::int64_t workers = 1;
  std::vector<HostId> group;  // for a gang on several hosts: all of them, rank 0's first
};

struct CloseHost {};

// Asks whether the platform has something to say on how the attempt ended. The answer is Confirmed or Doomed.
struct ConfirmHost {
  AttemptKey key;
};

struct CollectCheckpoint {
  TrialId trial = 0;
  CheckpointId id;
};

// A worker's log, and with rank 0 the trial's folder, once it has ended.
struct CollectFiles {
  AttemptKey key;
};

// Deletes from the state folder what a trial wrote in its working folder.
struct DropFiles {
  TrialId trial = 0;
};

struct Order {
  HostId host;
  std::variant<AgentCommand, OpenHost, CloseHost, ConfirmHost, CollectCheckpoint, CollectFiles, DropFiles> what;
};

// ---- News

// The connection has ended. That alone is no trouble: hosts may take turns.
struct Parted {};

// Until the next Welcome or Pending.
struct Unreachable {
  std::string reason;
};

// The platform has not started it, or has suspended it. An empty reason says that this is over.
struct Pending {
  std::string reason;
};

// The host lives on, so the attempt ended as its agent says.
struct Confirmed {
  AttemptKey key;
};

// A StopAttempt with kUndecided has reached this worker, so it will wait at its next report. Only remote hosts say so.
struct Holding {
  AttemptKey key;
};

// The platform takes the host away from the attempts that are on it now. Their records may still come.
struct Doomed {
  Exit verdict;
  bool returns = false;  // it will run again, for later attempts
};

// Nothing more will come of the doomed attempts.
struct Gone {};

// A failure is final: one that a new connection may cure ends the old connection instead.
struct CheckpointCollected {
  TrialId trial = 0;
  CheckpointId id;
  std::string failure;
};

struct FilesCollected {
  AttemptKey key;
  std::string failure;
};

using HostNews = std::variant<Welcome, HostFacts, AttemptRecord, Parted, Unreachable, Pending, Confirmed, Holding,
                              Doomed, Gone, CheckpointCollected, FilesCollected>;

// The name of the host that is made for this worker and those after it. It suits every platform: lower-case letters
// and digits.
inline HostId host_name_for(const std::string& experiment_id, AttemptKey key) {
  constexpr std::size_t kIdDigits = 12;
  return "tt" + experiment_id.substr(0, kIdDigits) + "t" + std::to_string(key.trial) + "a" +
         std::to_string(key.attempt) + (key.rank == 0 ? "" : "w" + std::to_string(key.rank));
}

}  // namespace trimtab
