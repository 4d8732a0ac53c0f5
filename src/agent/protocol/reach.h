#pragma once
// Connections to the agent of a home on this machine.
#include <optional>
#include <string>

#include "os/file.h"

namespace trimtab::agent {

struct Connection {
  os::File socket;
  int child = 0;  // the agent's pid, if this process started it
};

// For the agent whose home is the current directory. It lets those find the socket whose runtime folder is another.
void note_socket(const std::string& path);
// To the living agent, if there is one.
std::optional<os::File> try_reach(const std::string& home_dir);
// To the living agent, or else to a new one.
Connection reach(const std::string& home_dir, const std::string& experiment_id);
// To an agent that is about to listen. Throws os::Error when none does within a while.
os::File await_agent(const std::string& home_dir);

// Passes bytes between stdin and stdout and the socket, until either side closes.
void relay(const os::File& socket);

}  // namespace trimtab::agent
