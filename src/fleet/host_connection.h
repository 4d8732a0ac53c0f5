#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "fleet/fleet_context.h"
#include "fleet/host_transport.h"

namespace trimtab::fleet {

// One connection to the agent on another host. It passes the engine's commands on, ships the files that they need, and
// gives the agent's messages to FleetContext::notify. None of its state outlasts it: the engine repeats what matters
// after the next Welcome.
class HostConnection {
 public:
  enum class State : std::uint8_t {
    kConnecting,  // the transport is opening its stream
    kGreeting,    // the Hello is sent, and the Welcome has not come
    kReady,       // the only state in which commands are taken
    kVacating,    // the agent is to delete its home and exit; the engine is told nothing more
    kEnded,       // `on_ended` is on its way
  };
  struct Options {
    HostId host;
    wire::Hello hello;
    bool needs_transfer = false;  // the host does not see the state folder
    bool salvage = false;         // the host has ended: nothing starts, and the connection ends once all is released
    HostStorage storage;
    Millis timeout = 0;  // for an answer to a ping
  };
  struct Handlers {
    std::function<void()> on_welcome;
    // Called once, from the loop, and may destroy the connection. There is no error after vacating or a salvage.
    std::function<void(const TransferError&)> on_ended;
  };

  HostConnection(const FleetContext& context, Options options, std::unique_ptr<HostTransport> transport,
                 Handlers handlers);

  void send(AgentCommand command);
  void collect(const CollectCheckpoint& order);
  void collect(const CollectFiles& order);
  void flush();
  // `done` gets the answer to a ping that is sent now. It is never called if there is no stream yet.
  void ping(std::function<void(const wire::Pong&)> done);
  // Has the agent delete its home and exit, as soon as it is reached.
  void vacate();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool was_welcomed() const { return home_.has_value(); }
  [[nodiscard]] bool is_salvage() const { return options_.salvage; }
  [[nodiscard]] bool holds(AttemptKey key) const { return held_.contains(key); }
  // Whether closing the connection now would waste no work.
  [[nodiscard]] bool is_idle() const { return state_ == State::kReady && !transport_->is_busy(); }

 private:
  void greet();
  void on_welcome(Welcome welcome);
  // Whether the state folder has the checkpoint that the attempt starts from.
  [[nodiscard]] bool has_checkpoint_of(AttemptKey key) const;
  void on_records(std::vector<AttemptRecord> records);
  void on_pong(const wire::Pong& pong);
  void check_liveness();
  void mirror_logs();
  void start(StartAttempt start);
  void ship_and_launch(StartAttempt start);
  void launch(StartAttempt start);
  void release(AttemptKey key);
  void finish_salvage();
  void end_unstarted(AttemptKey key, Exit exit);
  // `done`, which may be null, gets only the failures that a new connection would not cure.
  void transfer(HostTransport::Transfer work, HostTransport::Done done = nullptr);
  void fetch(HostTransport::Transfer work, std::function<HostUpdate(std::string failure)> news);
  void notify(HostUpdate news) const;
  void notify_later(HostUpdate news) const;
  void end(const TransferError& error);

  const FleetContext* context_;
  Options options_;
  Handlers handlers_;
  State state_ = State::kConnecting;
  std::unique_ptr<HostTransport> transport_;
  std::unique_ptr<AgentLink> link_;
  std::optional<std::string> home_;  // as the host's trials see it; set by the Welcome
  bool has_uploaded_ = false;        // the host has the code and the inputs

  std::set<AttemptKey> held_;                     // the attempts that the agent runs or has records of
  std::map<AttemptKey, StartAttempt> preparing_;  // those whose files are on their way to the host
  std::set<AttemptKey> collected_;                // those whose files have come back
  std::set<TrialId> uncollected_folders_;
  std::deque<std::function<void(const wire::Pong&)>> pings_;  // that await their answers
  int silent_rounds_ = 0;
  Millis clock_lead_ = 0;  // of the host's clock over ours, if it is far off
  os::Timer ping_timer_;
  os::Timer log_timer_;
  os::Timer slow_timer_;
  Lifetime lifetime_;
};

}  // namespace trimtab::fleet
