#pragma once
#include <string>
#include <vector>

#include "core/host_messages.h"
#include "executors/platform.h"

namespace trimtab::fleet {

// Where the agent and an experiment's home lie on another host, and the commands that start the agent there.
struct RemoteLayout {
  std::string root;  // absolute, from "~/", or empty for the user's cache folder
  std::string home;  // within the root
  std::string experiment_id;
  std::string installed_agent;  // empty: the agent is shipped into the root

  // The next three need an absolute root.
  [[nodiscard]] std::string home_path() const { return root + "/" + home; }
  [[nodiscard]] std::string agent_path() const;
  // `role` is what follows `trimtab agent`.
  [[nodiscard]] std::vector<std::string> argv(const std::vector<std::string>& role) const;

  // Shell text: sets $root and $agent.
  [[nodiscard]] std::string variables() const;
  // Shell text: becomes the agent, or the `wrapper` command that runs it. It needs the variables. `role` may have
  // arguments, and is not quoted.
  [[nodiscard]] std::string exec_line(std::string_view role, std::string_view wrapper = "") const;
};

// For RemoteLayout::home.
std::string home_for(const std::string& experiment_id, const HostId& host);

// The SHA-256 of this program.
const std::string& own_hash();
// What `uname -sm` says where this program runs.
const std::string& own_system();

// What a job runs in a shared folder, where the agent is in place.
std::string script_in_shared_folder(const RemoteLayout& layout, Millis linger);
// What a pod runs, to which the agent is yet to be shipped.
std::string script_awaiting_agent(const RemoteLayout& layout, Millis linger, Millis keep_results);

// Copies this program into a shared folder, and makes the home there. The home's checkpoints, logs, trials and working
// folders are links to those of the state folder. Throws os::Error.
void prepare_shared_home(const RemoteLayout& layout, const std::string& state_dir);

}  // namespace trimtab::fleet
