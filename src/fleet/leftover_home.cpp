#include "fleet/leftover_home.h"

#include <fmt/core.h>

#include <stdexcept>

#include "agent/protocol/wire.h"
#include "core/shell_words.h"
#include "executors/client_calls.h"
#include "fleet/remote_layout.h"

namespace trimtab::fleet {

bool find_leftover_home(const Executor& executor, const std::string& experiment_id, const HostId& host, bool remove) {
  constexpr std::string_view kFound = "trimtab: the folder is there";
  const auto platform = executor.kind->make({.experiment_id = experiment_id, .options = executor.options});
  const RemoteLayout layout{
      .root = platform->storage().root, .home = home_for(experiment_id, host), .experiment_id = experiment_id};
  std::string script = fmt::format("{}; home=\"$root\"/{}\n[ -d \"$home\" ] || exit 0\necho '{}'\n", layout.variables(),
                                   shell_quote(layout.home), kFound);
  if (remove) {
    const std::string dismissal = wire::encode(wire::Dismiss{.at_once = true, .vacate = true});
    script += fmt::format(R"sh([ ! -x "$agent" ] || echo {} | ({}) >/dev/null 2>&1
rm -rf "$home" 2>/dev/null || {{ sleep 1; rm -rf "$home"; }} || exit
rmdir "${{home%/*}}" 2>/dev/null
exit 0
)sh",
                          shell_quote(dismissal), layout.exec_line("relay"));
  }
  const os::ProgramResult call = run_script(platform->login(host), script);
  if (!call.succeeded())
    throw std::runtime_error(
        fmt::format("the experiment's folder may be left on {}: {}", host, error_summary(call, "ssh")));
  return mentions(call.output, {kFound});
}

}  // namespace trimtab::fleet
