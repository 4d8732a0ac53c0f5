#include "agent/process/leftovers.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "agent/protocol/home.h"
#include "os/process_table.h"
#include "os/socket.h"

namespace trimtab::agent {

std::string owner_mark() { return "TRIMTAB_OWNER=" + os::folder_identity(home::kHere) + "/"; }

std::string attempt_mark(const std::string& owner, AttemptKey key) { return owner + key.text() + "/"; }

void end_leftovers(const std::string& mark, Millis grace) {
  constexpr Millis kGiveUpAfter = 30'000;
  const Millis start = os::monotonic_ms();
  std::set<os::ProcessId> known;  // a process that is exiting no longer shows its environment
  const auto is_ours = [&](const os::ProcessEntry& entry) {
    return known.contains(entry.id) || (entry.id.pid != getpid() && os::started_with_variable(entry.id.pid, mark));
  };
  // The processes are not our children, so their end can only be seen by polling.
  for (useconds_t pause = 1000;; pause = std::min<useconds_t>(2 * pause, 100'000)) {
    const Millis overdue = os::monotonic_ms() - start - grace;
    bool any = false;
    for (const os::ProcessEntry& process : os::process_trees(os::list_processes(), is_ours)) {
      if (process.ended) continue;
      any = true;
      if (known.insert(process.id).second) {
        os::send_signal(process.id, SIGTERM);
        os::send_signal(process.id, SIGCONT);
      } else if (overdue >= 0) {
        os::send_signal(process.id, SIGKILL);
      }
    }
    if (!any || overdue > kGiveUpAfter) return;
    usleep(pause);
  }
}

}  // namespace trimtab::agent
