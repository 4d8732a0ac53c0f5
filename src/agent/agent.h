#pragma once
#include <string>
#include <vector>

namespace trimtab {

// `trimtab agent ARGS...`: supervises the trials of one experiment on this host. Returns the exit code.
// Call this before the process has any thread or signal handler of its own.
int run_agent(const std::vector<std::string>& args);

}  // namespace trimtab
