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

// The event loop of one run. It passes news from the hosts and the advisors to the engine, stores the engine's events
// in the journal, and only then has the fleet carry out the engine's orders.
class Controller {
 public:
  // What the controller calls on its owner, always from the loop.
  struct Hooks {
    std::function<std::unique_ptr<Advisor>()> make_searcher;
    std::function<std::unique_ptr<Advisor>()> make_scheduler;  // returns null for a sweep without one
    Inbox::Handler on_request;                                 // should change the engine through `steer`
    std::function<void(std::span<const Event>)> on_stored;     // may be null
  };

  // This process must hold `state_dir`, which is absolute, and the engine must be configured.
  Controller(os::EventLoop& loop, std::string state_dir, Journal& journal, Engine& engine, Hooks hooks);

  // Returns when the run has ended, with the jobs and pods whose removal their platform has not confirmed. If the loop
  // is stopped from outside, or this throws, the trials go on without a controller.
  std::vector<std::string> run();
  // Ends the run in good order. It may be called before `run`.
  void interrupt(const std::string& reason);
  // Calls `change`, which changes the engine, and stores the outcome. A new configuration gets new advisors.
  void steer(const std::function<void()>& change, bool changes_configuration);

 private:
  void replace_advisors();
  void forget_old_curves();
  void watch_journal();
  void drop_stray_checkpoints();

  // Sets the engine's clock, and has it settle once this round of the loop is over.
  Engine& wake_engine();
  void settle(bool must_commit);
  void commit();

  os::EventLoop* loop_;
  std::string state_dir_;
  Journal* journal_;
  Engine* engine_;
  Hooks hooks_;

  std::vector<std::unique_ptr<AdvisorThread>> advisors_;
  std::unique_ptr<Fleet> fleet_;
  bool agents_watch_gpus_ = false;
  std::string early_interrupt_;

  std::vector<Event> unstored_;
  std::vector<Order> unsent_;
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
