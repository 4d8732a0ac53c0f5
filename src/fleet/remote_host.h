#pragma once
#include <functional>
#include <memory>
#include <string>

#include "fleet/executor_session.h"

namespace trimtab::fleet {

// A host other than this machine, from when it is asked for until it is given back. It keeps a HostConnection for as
// long as there can be one. When the host ends, it salvages: it connects to a new agent on the ended host's home, which
// gives out the records and files that were left there.
class RemoteHost final : private ConnectionLimiter::Client {
 public:
  // A standing host, such as one of `ssh`, which is connected to at once.
  RemoteHost(ExecutorSession& session, HostId id);
  // A job or pod, which is submitted, or found again if an earlier run has used it.
  RemoteHost(ExecutorSession& session, HostId id, const OpenHost& order);
  ~RemoteHost() override;

  // The job or pod that serves the host's home now.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_made_on_demand() const { return session_->terms().on_demand; }
  // Whether its agent was reached, and has not confirmed that the experiment's files are deleted.
  [[nodiscard]] bool has_home() const { return has_home_; }
  [[nodiscard]] bool belongs_to(const ExecutorSession& session) const { return session_ == &session; }
  void on_status(const HostStatus& status);
  void on_outage_changed();

  void carry_out(decltype(Order::what) what);
  void flush();
  // The spec has changed in a way that the agent must hear of.
  void reconnect();
  // Leaves nothing of the experiment on the host, if that can be reached. `done` may destroy this object.
  void close(std::function<void()> done);

 private:
  // What the platform has announced. In the last two the engine has been sent HostTerminating.
  enum class Fate : std::uint8_t {
    kStays,
    kEnds,     // the host is being taken away, or has ended
    kReturns,  // the same, but it is requeued and will run again under its name
  };

  void begin_turn() override;
  bool yield_turn() override;
  [[nodiscard]] bool runs_agent_here() const override { return salvaging_ && session_->has_shared_folder(); }
  void connect_after(Millis delay);
  void ask_for_turn(bool urgent);
  void disconnect();
  void on_connection_ended(const TransferError& error);
  void report_failure(const TransferError& error, ConnectionFault fault);
  void confirm(AttemptKey key);
  void doom(const Exit& verdict, Fate fate);
  void begin_salvage();
  void limit_wait_for_salvage();
  void end_salvage();
  void remove();
  void notify(HostUpdate news) const;
  [[nodiscard]] bool is_welcomed() const { return connection_ && connection_->was_welcomed(); }
  [[nodiscard]] bool has_salvage_pod() const { return name_ != id_; }

  ExecutorSession* session_;
  HostId id_;
  std::string name_;
  OpenHost order_;  // only for a host that is made on demand
  std::unique_ptr<HostConnection> connection_;
  int failures_ = 0;  // of connections, in a row
  Millis welcomed_at_ = 0;
  os::Timer retry_;
  os::Timer deadline_;  // limits the wait for a verdict, for the last records, for a salvage, or for vacating

  // A streak of failed connections to a job or pod. Replacing it voids the questions that the platform has not
  // answered.
  struct FailureStreak {
    bool platform_answered = false;  // since the first failure
    bool tried_again = false;        // a connection began after that answer
    bool counts = false;             // towards `lost_after`
  };
  std::shared_ptr<FailureStreak> streak_ = std::make_shared<FailureStreak>();

  Fate fate_ = Fate::kStays;
  bool running_ = false;  // as far as the platform knows
  bool salvaging_ = false;
  bool has_run_ = false;
  bool has_home_ = false;
  std::string pending_reason_;
  std::function<void()> on_closed_;  // set once the host is being closed
  Lifetime lifetime_;
};

}  // namespace trimtab::fleet
