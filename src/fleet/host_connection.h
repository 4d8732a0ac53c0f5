#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "executors/executor.h"
#include "fleet/fleet_context.h"
#include "fleet/transfer_thread.h"
#include "os/mailbox.h"

namespace trimtab::fleet {

// One connection to the agent on another host, with all that travels while it stands. Nothing outlasts it: the engine
// repeats what matters after the next Welcome.
class HostConnection {
 public:
  struct Plan {
    HostId host;
    std::optional<Approach> to_agent;  // none: through `mailbox`
    std::string mailbox;
    Approach to_files;
    wire::Hello hello;
    bool needs_transfer = false;
    bool salvage = false;  // the host has ended: nothing starts, and the visit is over once all is released
    HostStorage premises;
    Millis patience = 0;  // for an answer to a ping
  };
  struct Handlers {
    std::function<void()> on_welcome;
    // Once, from the loop. It may destroy the visit.
    std::function<void(const TransferError&)> on_over;
  };

  HostConnection(const FleetContext& site, Plan plan, Handlers handlers);
  HostConnection(const HostConnection&) = delete;
  HostConnection& operator=(const HostConnection&) = delete;
  ~HostConnection();

  // These do nothing before the Welcome.
  void send(AgentCommand command);
  void collect(const CollectCheckpoint& order);
  void collect(const CollectFiles& order);
  void flush();
  // `done` gets the answer to a ping that is sent now.
  void ping(std::function<void(const wire::Pong&)> done);

  // Has the agent delete its home and exit, as soon as it is reached. Nothing more is told.
  void vacate();
  [[nodiscard]] bool is_welcomed() const { return home_.has_value(); }
  [[nodiscard]] bool is_salvage() const { return plan_.salvage; }
  [[nodiscard]] bool holds(AttemptKey key) const { return held_.contains(key); }
  // Whether ending it now would waste nothing.
  [[nodiscard]] bool is_at_rest() const { return is_welcomed() && !courier_.is_busy() && !vacating_; }

 private:
  void greet(os::Pipe stream);
  void on_welcome(Welcome welcome);
  // Whether the state folder has the checkpoint that the attempt starts from.
  [[nodiscard]] bool has_checkpoint_of(AttemptKey key) const;
  void on_records(std::vector<AttemptRecord> records);
  void on_pong(const wire::Pong& pong);
  void keep_watch();
  void mirror_logs();
  void start(StartAttempt start);
  void prepare(StartAttempt start);
  void launch(StartAttempt start);
  void release(AttemptKey key);
  void finish_salvage();
  void end_unstarted(AttemptKey key, Exit exit);
  // `done` gets the failures that a new connection would not cure.
  void carry(std::function<void(shipping::RemoteHome&)> errand, std::function<void(const TransferError&)> done);
  void fetch(std::function<void(shipping::RemoteHome&)> errand, std::function<HostNews(std::string)> news);
  void tell(HostNews news) const;
  void later(std::function<void()> work);
  void end(const TransferError& mishap);

  const FleetContext* site_;
  Plan plan_;
  Handlers handlers_;
  TransferThread courier_;
  std::unique_ptr<os::MailboxCall> mailbox_;
  std::unique_ptr<AgentLink> link_;
  std::optional<std::string> home_;
  bool supplied_ = false;
  bool vacating_ = false;
  bool over_ = false;

  std::set<AttemptKey> held_;  // by the agent
  std::map<AttemptKey, StartAttempt> preparing_;
  std::set<AttemptKey> collected_;
  std::set<TrialId> uncollected_folders_;
  std::deque<std::function<void(const wire::Pong&)>> pings_;
  int silent_rounds_ = 0;
  Millis clock_lead_ = 0;  // of the host's clock over ours, if it is far off
  os::Timer watch_;
  os::Timer log_timer_;
  os::Timer slow_timer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace trimtab::fleet
