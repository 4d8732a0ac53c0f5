#pragma once
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "controller/advisor_thread.h"
#include "controller/inbox.h"
#include "engine/engine.h"
#include "fleet/fleet.h"
#include "os/event_loop.h"
#include "store/journal.h"

namespace trimtab {

// Joins an engine to its journal, its advisors and its hosts. It stores first and acts second.
class Controller {
 public:
  using Observer = std::function<void(std::span<const Event> stored)>;

  // This process holds `state_dir`, which is absolute, and the engine is configured.
  Controller(os::EventLoop& loop, std::string state_dir, Journal& journal, Engine& engine, Observer observer = nullptr);

  // Returns when the run has ended, or the loop was stopped; in that case, and when it throws, the trials go on.
  void run();
  // Ends the run in good order. May come before `run`.
  void interrupt(const std::string& reason);
  // Whether a request came when the run was already ending, and so is left for the next run to act on.
  [[nodiscard]] bool was_steered_late() const { return was_steered_late_; }
  // After `run`: the jobs and pods whose removal their platform has not confirmed.
  [[nodiscard]] const std::vector<std::string>& hosts_left() const { return hosts_left_; }

 private:
  void replace_advisors();
  void forget_old_curves();
  void watch_journal();
  void sweep_checkpoints();
  Value steer(const Value& request);

  // Sets the engine's clock, and has it settle once this round of the loop is over.
  Engine& wake_engine();
  void settle(bool must_commit);
  void commit();

  os::EventLoop* loop_;
  std::string state_dir_;
  Journal* journal_;
  Engine* engine_;
  Observer observer_;

  std::vector<std::unique_ptr<AdvisorThread>> advisors_;
  std::unique_ptr<Fleet> fleet_;
  bool agents_watch_gpus_ = false;
  std::vector<std::string> hosts_left_;
  std::string early_interrupt_;

  std::vector<Event> unstored_;
  std::vector<Order> unsent_;
  bool was_steered_late_ = false;
  bool has_ended_ = false;
  bool settle_posted_ = false;
  os::Timer commit_timer_;
  os::Timer deadline_timer_;
  Millis deadline_ = 0;
  std::int64_t reports_since_briefing_ = 0;
  os::Timer forgetting_timer_;
  os::Timer journal_timer_;
};

}  // namespace trimtab
