#pragma once
// Connections to the agent of a home on this machine.
#include <optional>
#include <string>

#include "os/file.h"

namespace trimtab::agent {

// A socket that leads to an agent.
struct Connection {
  os::File socket;
  int child = 0;  // the agent's pid, if this process started it
};

// Notes in the current home where its agent listens, for processes that have another runtime folder.
void note_socket(const std::string& path);
// Connects to the home's agent, if one is running.
std::optional<os::File> try_connect_to_agent(const std::string& home_dir);
// Connects to the home's agent, and starts one if none is running.
Connection connect_to_agent(const std::string& home_dir, const std::string& experiment_id);
// Connects to an agent that is about to listen. Throws os::Error when none does within a while.
os::File await_agent(const std::string& home_dir);

// Passes bytes between stdin and stdout and the socket, until either side closes.
void relay(const os::File& socket);

}  // namespace trimtab::agent
