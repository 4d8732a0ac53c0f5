#pragma once
// What this process may use of the machine, within its CPU affinity and its control groups' limits.
#include <cstdint>
#include <string>

#include "os/file.h"

namespace trimtab::os {

struct Capacity {
  double cpus = 0;  // at least 1
  std::int64_t memory_bytes = 0;
};

// `root` stands in front of /proc and /sys.
Capacity usable_capacity(const std::string& root = "");

// Counts the processes of this one's control group that the kernel has killed for want of memory.
class MemoryKills {
 public:
  explicit MemoryKills(const std::string& root = "");

  // 0 where nothing tells.
  [[nodiscard]] std::int64_t count() const;

 private:
  File file_;
};

}  // namespace trimtab::os
