#pragma once
#include <optional>
#include <string>

#include "os/file.h"

namespace trimtab {

// Moves the rest of a command into the background, but only once it has got past all that could be refused.
class Detachment {
 public:
  // Forks, so it must be called before any thread starts or any lock is taken. The child gets nullopt. The parent
  // waits, and gets the code to exit with: 0 once the child has called `complete`, and otherwise the child's own.
  std::optional<int> fork_child();

  // In the child: sends all further output to `controller_log_path`, and lets the parent exit.
  void complete(const std::string& state_dir);

  // Whether this is a child whose parent still waits.
  [[nodiscard]] bool is_pending() const { return static_cast<bool>(to_parent_); }

 private:
  os::File to_parent_;
};

// Tells the user that this process goes on in the background, and how to watch and end it.
void print_background_notice(const std::string& name, const std::string& state_dir);

inline std::string controller_log_path(const std::string& state_dir) { return state_dir + "/controller.log"; }

}  // namespace trimtab
