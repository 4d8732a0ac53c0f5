#include "executors/agent_watch.h"

#include "agent/protocol/home.h"
#include "core/text.h"
#include "os/lock.h"

namespace trimtab {

std::string agent_suspension(const std::string& state_dir) try {
  const auto [pid, host] =
      agent::home::LockHolder::parse(os::FileLock::holder(state_dir + "/" + agent::home::kLock).value_or(""));
  return pid != 0 && os::is_suspended(host, pid) ? os::describe_suspension("its agent", pid) : "";
} catch (const std::runtime_error&) {
  return "";
}

AgentWatch::AgentWatch(os::EventLoop& loop, std::string state_dir, std::string awaited)
    : state_dir_(std::move(state_dir)), awaited_(std::move(awaited)), timer_(loop) {
  check_later();
}

void AgentWatch::check_later() {
  constexpr Millis kInterval = 1000;
  timer_.start(kInterval, [this] {
    check_later();
    if (const std::string suspension = agent_suspension(state_dir_); !suspension.empty())
      return notice_.say("the experiment waits: " + suspension);
    const bool is_slow = !awaited_.empty() && notice_.waited() >= os::kSilentWait;
    notice_.say(is_slow ? "waiting for the agent to " + awaited_ : "");
  });
}

}  // namespace trimtab
