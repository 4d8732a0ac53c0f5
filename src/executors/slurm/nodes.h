#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "core/host_messages.h"

namespace trimtab::slurm {

// For sinfo: a node's partition, CPUs, memory and generic resources, and how many are alike.
constexpr const char* kNodeFormat = "%P|%c|%m|%G|%D";

// The partitions that the options name, with commas between them; none for the default.
std::optional<std::string> partition_in(const Value& options);

// Sets `nodes`, from sinfo's answer for that partition, and `from_options`. Only GPUs of a kind that is asked for
// count.
void describe_nodes(std::string_view sinfo_output, const Value& options, ExecutorInfo& terms);

// A value of --gres with the count of each kind of GPU multiplied.
std::string gres_for(std::int64_t workers, std::string_view for_one);

}  // namespace trimtab::slurm
