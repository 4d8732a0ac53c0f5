#pragma once
// What a shared machine, such as a login node, may do to the processes that trimtab leaves running on it.
#include <cstdint>
#include <string_view>
#include <vector>

#include "executors/platform.h"

namespace trimtab {

// Shell conditions. With systemd's KillUserProcesses, all that a login has started ends with that login, unless it has
// moved into a scope of the user's own service manager. That manager outlasts the login only if the user lingers.
inline constexpr std::string_view kLogoutKills =
    R"sh([ "$(busctl --timeout=5 get-property org.freedesktop.login1 /org/freedesktop/login1 )sh"
    R"sh(org.freedesktop.login1.Manager KillUserProcesses 2>/dev/null </dev/null)" = "b true" ])sh";
inline constexpr std::string_view kUserLingers =
    R"sh([ "$(loginctl show-user "$(id -u)" -p Linger 2>/dev/null </dev/null)" = Linger=yes ])sh";

// The steps of `trimtab doctor` for the controller's machine, where the executor adds this many processes and threads.
// There is one for each limit that is in the way.
std::vector<Check> check_own_host(std::int64_t threads_needed);

}  // namespace trimtab
