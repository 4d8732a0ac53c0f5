#pragma once
#include <functional>
#include <memory>
#include <string>

#include "fleet/executor_session.h"

namespace trimtab::fleet {

// A host other than this machine, from when it is asked for until it is given back. It keeps a connection there for as
// long as there can be one, and saves what can be saved when the host ends.
class RemoteHost final : private ConnectionLimiter::Taker {
 public:
  // A standing host, which is connected to at once.
  RemoteHost(ExecutorSession& outpost, HostId id);
  RemoteHost(ExecutorSession& outpost, HostId id, const OpenHost& order);
  ~RemoteHost() override;

  // The job or pod that serves its home now.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_made_on_demand() const { return outpost_->terms().on_demand; }
  // Whether its agent was reached, and has not confirmed that the experiment's files are deleted.
  [[nodiscard]] bool has_home() const { return has_home_; }
  [[nodiscard]] bool belongs_to(const ExecutorSession& outpost) const { return outpost_ == &outpost; }
  void on_status(const HostStatus& status);
  void on_outage_changed();

  void carry_out(decltype(Order::what) what);
  void flush();
  // The spec has changed in a way that the agent must hear of.
  void reconnect();
  // Leaves nothing of the experiment on it, if it can be reached. `done` may destroy this.
  void close(std::function<void()> done);

 private:
  void begin_turn() override;
  bool yield_turn() override;
  [[nodiscard]] bool runs_agent_here() const override { return salvaging_ && outpost_->has_shared_folder(); }
  void seek(Millis delay);
  void ask_for_turn(bool urgent);
  void hang_up();
  void on_visit_over(const TransferError& mishap);
  void report_failure(const TransferError& mishap, ConnectionFault fault);
  void confirm(AttemptKey key);
  void doom(const Exit& verdict, bool returns);
  void begin_salvage();
  void limit_wait_for_salvage();
  void end_salvage();
  void remove();
  void tell(HostNews news) const;
  [[nodiscard]] std::function<void()> guarded(std::function<void()> work) const;

  ExecutorSession* outpost_;
  HostId id_;
  std::string name_;
  OpenHost order_;  // for one that is made on demand
  std::unique_ptr<HostConnection> visit_;
  int failures_ = 0;  // of connections, in a row
  Millis welcomed_at_ = 0;
  os::Timer retry_;
  os::Timer patience_;

  // A run of failed connections to a job or pod. Replacing it voids the questions that the platform has not answered.
  struct Silence {
    bool platform_answered = false;  // since the first failure
    bool tried_again = false;        // a connection began after that answer
    bool counts = false;             // towards `lost_after`
  };
  std::shared_ptr<Silence> silence_ = std::make_shared<Silence>();

  bool running_ = false;  // as far as its platform knows
  bool has_run_ = false;
  bool has_home_ = false;
  bool doomed_ = false;
  bool returns_ = false;
  bool salvaging_ = false;
  std::string pending_;
  std::function<void()> on_closed_;  // set once it is being closed
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace trimtab::fleet
