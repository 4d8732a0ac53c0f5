#pragma once
// Standing hosts, reached through the user's own ssh with its configuration.
#include <optional>
#include <string>
#include <vector>

#include "executors/platform.h"

namespace trimtab {

ExecutorKind ssh_kind();

// ssh takes a password only from a terminal or from a program that it runs, which is this one. Returns the exit code
// if this process was started for that.
std::optional<int> answer_ssh_prompt(const std::vector<std::string>& words,
                                     std::optional<std::string> (*read_secret)(const std::string& place));

}  // namespace trimtab
