#pragma once
// This host's processes, as /proc shows them.
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::os {

// Identifies one process for good: a pid is used again after its process ends, but never with the same start time.
struct ProcessId {
  int pid = 0;
  std::uint64_t start_time = 0;

  friend auto operator<=>(const ProcessId&, const ProcessId&) = default;
};

// One process in the table.
struct ProcessEntry {
  ProcessId id;
  int parent = 0;
  int group = 0;
  bool ended = false;  // a zombie, which waits for its parent to reap it
  bool suspended = false;
  std::string name;  // at most 15 bytes of its program's name
};

std::optional<ProcessEntry> find_process(int pid);
std::vector<ProcessEntry> list_processes();

// The processes that `is_root` picks, with all their descendants.
std::vector<ProcessEntry> process_trees(std::span<const ProcessEntry> table,
                                        const std::function<bool(const ProcessEntry&)>& is_root);

// Whether the process was started with a "NAME=value" that begins with `prefix`. False for other users' processes.
bool started_with_variable(int pid, std::string_view prefix);

// Does nothing when that process is gone, even if its pid is in use again.
void send_signal(ProcessId process, int signal);

}  // namespace trimtab::os
