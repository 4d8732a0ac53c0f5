#pragma once
#include <string_view>
#include <vector>

#include "core/agent_messages.h"

namespace trimtab::slurm {

// For sinfo: a node's partition, CPUs, memory and generic resources.
constexpr const char* kNodeFormat = "%P|%c|%m|%G";

// The kinds of node in sinfo's answer. With `only_default`, those of the default partition.
std::vector<HostFacts> parse_nodes(std::string_view text, bool only_default);

// A value of --gres with the count of each kind of GPU multiplied.
std::string gres_for(std::int64_t workers, std::string_view for_one);

}  // namespace trimtab::slurm
