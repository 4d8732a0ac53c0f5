#pragma once
#include <string_view>

namespace trimtab {

// Whether a run's log should tell of this wait. A full set of slots or a login is no news, and a host's trouble has its
// own line.
inline bool is_worth_a_line(std::string_view wait) {
  if (wait.find("it is being connected to") != std::string_view::npos) return false;
  if (wait.starts_with("waiting for a host")) return wait.find("is used by") != std::string_view::npos;
  return !wait.empty() && !wait.starts_with("waiting for a running trial to end");
}

}  // namespace trimtab
