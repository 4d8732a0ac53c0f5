#include "executors/ssh/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>

#include "core/text.h"
#include "executors/client_calls.h"
#include "executors/host_checks.h"
#include "executors/ssh/login_guard.h"

namespace trimtab::ssh {
namespace {

// Each host takes two runs of ssh, and the thread that transfers files.
constexpr std::int64_t kThreadsForHost = 3;

Check check_client() {
  constexpr Millis kTimeout = 10'000;
  const os::Captured version = os::run_task({.program = {.argv = {"ssh", "-V"}}, .timeout = kTimeout});
  return {"ssh", version.succeeded(), std::string(trim(version.errors)), "install OpenSSH's client"};
}

std::optional<Check> check_logout(const Value& options) {
  constexpr std::string_view kFound = "trimtab: logout kills";
  const std::string script = fmt::format("if {} && ! {}; then echo '{}'; fi\n", kLogoutKills, kUserLingers, kFound);
  std::map<std::string, std::future<os::Captured>> calls;
  for (const Value& host : options["hosts"].items()) {
    const std::string name = host["name"].as_string();
    calls[name] = std::async(run_script, guarded_login({options, name}), script);
  }
  std::vector<std::string> hosts;
  for (auto& [name, call] : calls) {
    if (mentions(call.get().output, {kFound})) hosts.push_back(name);
  }
  if (hosts.empty()) return std::nullopt;
  return Check{.step = "logout",
               .finding = fmt::format("on {}, systemd ends trials when the connection drops (KillUserProcesses)",
                                      join(hosts, ", ")),
               .advice = "run `loginctl enable-linger` there"};
}

}  // namespace

std::vector<Check> check_access(const Value& options) {
  std::vector<Check> checks = {check_client()};
  if (const std::string variable = options["password_env"].string_or_empty(); !variable.empty()) {
    const bool is_set = os::environment_variable(variable).has_value();
    checks.push_back({"password", is_set, fmt::format("${} is {}set", variable, is_set ? "" : "not "), "export it"});
  }
  std::ranges::move(check_own_host(kThreadsForHost * std::ssize(options["hosts"].items())), std::back_inserter(checks));
  if (!std::ranges::all_of(checks, &Check::passed)) return checks;
  if (auto killed = check_logout(options)) checks.push_back(std::move(*killed));
  return checks;
}

}  // namespace trimtab::ssh
