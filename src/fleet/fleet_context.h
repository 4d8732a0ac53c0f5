#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/own_entries.h"
#include "fleet/executor_set.h"
#include "fleet/uploads.h"
#include "fleet/working_folders.h"
#include "os/event_loop.h"
#include "store/ownership.h"

namespace trimtab::fleet {

// What all of a run's hosts share. It outlives them.
struct FleetContext {
  os::EventLoop* loop = nullptr;
  std::string state_dir;
  const Experiment* experiment = nullptr;
  WorkingFolders folders;
  std::shared_ptr<const Uploads> uploads;  // null unless some host needs transfers
  // Gives a host's news to the engine. It is called from the loop, never from within an order, and gives no order in
  // turn.
  std::function<void(const HostId&, HostUpdate)> notify;
  KnownAttempts known;       // the attempts that the journal had when the run began
  std::set<HostId> reached;  // the hosts that have sent a Welcome in this run
  mutable AttemptClaims claims;

  // For wire::Hello::known. Until a host has been reached, none of this run's attempts can have started there.
  [[nodiscard]] std::optional<KnownAttempts> known_for(const HostId& host) const {
    return reached.contains(host) ? std::nullopt : std::optional(known);
  }
  [[nodiscard]] const Configuration& configuration() const { return experiment->configuration(); }
  // Adds the command and the folders, which the engine does not know. `home` is the state folder, unless the host
  // `needs_transfer`. Returns the attempt's last record instead if no command can be made, or if the attempt's
  // place in the state folder is taken.
  std::optional<AttemptRecord> complete_launch(StartAttempt& start, const std::string& home, bool needs_transfer) const;
};

// A member for an object whose callbacks may be called after it is destroyed.
class Lifetime {
 public:
  // The result does the work only while this object exists.
  [[nodiscard]] std::function<void()> guard(std::function<void()> work) const {
    return [alive = std::weak_ptr(alive_), work = std::move(work)] {
      if (!alive.expired()) work();
    };
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace trimtab::fleet
