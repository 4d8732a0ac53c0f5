#pragma once
#include <string>
#include <vector>

namespace trimtab {

// `trimtab agent ARGS...`: supervises the trials of one experiment on this host. Returns the exit code.
// It must be called before the process has any thread or handler of its own.
int run_agent(const std::vector<std::string>& args);

}  // namespace trimtab
