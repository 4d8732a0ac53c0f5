#pragma once
// What this process may use of the machine, within its CPU affinity and its control groups' limits.
#include <cstdint>
#include <string>

namespace trimtab::os {

struct Capacity {
  double cpus = 0;  // at least 1
  std::int64_t memory_bytes = 0;
};

// `root` stands in front of /proc and /sys.
Capacity usable_capacity(const std::string& root = "");

}  // namespace trimtab::os
