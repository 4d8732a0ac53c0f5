#pragma once
// Notices when this machine's agent holds a command up. Agents on other hosts are pinged instead.
#include <string>

#include "os/event_loop.h"
#include "os/waiting.h"

namespace trimtab {

// What to tell the user if the state folder's agent is suspended; else empty.
std::string agent_suspension(const std::string& state_dir);

// Tells the user whenever the agent is suspended, and when it is slow to give its first answer.
class AgentWatch {
 public:
  // `awaited` completes "waiting for the agent to".
  AgentWatch(os::EventLoop& loop, std::string state_dir, std::string awaited);

  void note_answer() { awaited_.clear(); }

 private:
  void check_later();

  std::string state_dir_;
  std::string awaited_;
  os::WaitNotice notice_;
  os::Timer timer_;
};

}  // namespace trimtab
