#pragma once
// What this process may use of the machine, within its CPU affinity and its control groups' limits.
#include <cstdint>
#include <string>

#include "os/file.h"

namespace trimtab::os {

// The CPUs and memory that a process can use.
struct Capacity {
  double cpus = 0;  // at least 1
  std::int64_t memory_bytes = 0;
};

// `root` is put in front of /proc and /sys, for tests.
Capacity usable_capacity(const std::string& root = "");

// Counts the processes in this process's control group that the kernel's OOM killer has ended.
class MemoryKills {
 public:
  explicit MemoryKills(const std::string& root = "");

  // 0 where the system does not keep this count.
  [[nodiscard]] std::int64_t count() const;

 private:
  File file_;
};

}  // namespace trimtab::os
