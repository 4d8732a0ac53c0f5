#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/own_entries.h"
#include "fleet/executor_set.h"
#include "fleet/supplies.h"
#include "os/event_loop.h"

namespace trimtab::fleet {

// What all of a run's hosts share. It outlives them.
struct FleetContext {
  os::EventLoop* loop = nullptr;
  std::string state_dir;
  const Experiment* experiment = nullptr;
  WorkingFolders folders;
  std::shared_ptr<const Supplies> supplies;  // if some host stands apart
  // Called from the loop, and never from within an order. It gives no order in turn.
  std::function<void(const HostId&, HostNews)> tell;
  KnownAttempts known;       // when the run began
  std::set<HostId> reached;  // in this run

  // Until a host has been reached, none of this run's attempts can have started there.
  [[nodiscard]] std::optional<KnownAttempts> known_for(const HostId& host) const {
    return reached.contains(host) ? std::nullopt : std::optional(known);
  }
  [[nodiscard]] const Configuration& configuration() const { return experiment->configuration(); }
};

}  // namespace trimtab::fleet
