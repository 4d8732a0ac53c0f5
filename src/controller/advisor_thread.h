#pragma once
#include <functional>
#include <memory>
#include <span>

#include "engine/advisor.h"
#include "os/event_loop.h"

namespace trimtab {

// Runs an advisor off the event loop. Its answers arrive on the loop, in order, and never after destruction.
class AdvisorThread {
 public:
  AdvisorThread(os::EventLoop& loop, std::unique_ptr<Advisor> advisor, std::function<void(Advice)> on_advice);
  AdvisorThread(const AdvisorThread&) = delete;
  AdvisorThread& operator=(const AdvisorThread&) = delete;
  // The destructor does not wait for an answer that is being worked out.
  ~AdvisorThread();

  void ask(std::span<const Question> questions);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace trimtab
