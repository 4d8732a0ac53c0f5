#pragma once
#include <optional>
#include <string>

#include "os/file.h"

namespace trimtab {

// Moves the rest of a command into the background, but only once it has got past all that could be refused.
class Detachment {
 public:
  // Forks, so it must come before any thread or lock. In the child it returns nullopt. The parent waits, and gets
  // the exit code to leave with: 0 after `complete`, and else the child's.
  std::optional<int> fork_child();

  // Sends the child's further output to this file, and lets the parent go.
  void complete(const std::string& log_path);

  [[nodiscard]] bool is_pending() const { return static_cast<bool>(to_parent_); }

 private:
  os::File to_parent_;
};

}  // namespace trimtab
