#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "core/experiment.h"
#include "simulator/scenario.h"
#include "simulator/simulation.h"

namespace trimtab::simulator {

// Hosts, their platforms and the network between them and the controller, as core/host_messages.h describes them.
class FakeFleet {
 public:
  using Tell = std::function<void(const HostId&, HostUpdate)>;

  // The arguments must outlive the fleet.
  FakeFleet(Random& random, const Scenario& scenario, Tally& tally);

  // These connect a controller to the fleet, and disconnect it.
  void attach(Tell tell, const Experiment& experiment);
  void detach();
  void carry_out(Order order);
  // Called when an older journal has been put back, while no controller ran.
  void note_rollback(const Experiment& experiment);
  // Called when the journal has stored an attempt's end.
  void note_end(AttemptKey key, const HostId& id, const AttemptEnd& end, bool in_gang);

  // Each lets one thing happen on one host.
  void work(Millis now);
  void communicate(Millis now);
  void inject_fault(Millis now);
  void heal();

  // Gives back the jobs, and connects to every standing host.
  void finish(const Experiment& experiment);
  void deliver_all_orders();

  [[nodiscard]] std::int64_t running() const;
  void check_nothing_is_left(const Experiment& experiment) const;

  std::set<CheckpointId> state_folder;
  Accounts accounts;

 private:
  enum class Phase : std::uint8_t { kPending, kRunning, kEnding, kEnded };
  using Task = decltype(Order::what);

  struct Host {
    HostId id;
    const ExecutorInfo* terms = nullptr;
    std::set<CheckpointId> own_disk;
    std::unique_ptr<FakeAgent> agent;
    Phase phase = Phase::kRunning;
    HostTerminating fate;
    bool cut_off = false;
    bool was_troubled = false;

    // What the controller's side knows.
    bool followed = true;
    bool connected = false;
    bool was_reached = false;
    bool told_of_fate = false;
    std::deque<AgentCommand> commands;
    std::deque<Task> tasks;
  };

  Host& add(const HostId& id, const ExecutorInfo& terms);
  std::set<CheckpointId>& disk_of(Host& host) { return host.terms->needs_transfer ? host.own_disk : state_folder; }
  Host* any_host();
  void connect(Host& host);
  void disconnect(Host& host);
  void advance_platform(Host& host, Millis now);
  void deliver_record(Host& host);
  void deliver_command(Host& host, Millis now);
  void run_task(Host& host);
  void lose_disk(Host& host, Millis now);
  void count(const std::string& what) { ++(*tally_)[what]; }

  Random* random_;
  const Scenario* scenario_;
  Tally* tally_;
  Tell tell_;
  KnownAttempts known_;
  std::map<HostId, Host> hosts_;
};

}  // namespace trimtab::simulator
