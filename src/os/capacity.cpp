#include "os/capacity.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

namespace trimtab::os {
namespace {

// The first two numbers in a file; 0 where there is none, as for "max".
std::array<double, 2> numbers_in(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  char* rest = nullptr;
  const double first = std::strtod(text.c_str(), &rest);
  return {first, std::strtod(rest, nullptr)};
}

// Versions 1 and 2 of control groups name their files differently, so each folder is tried for both.
void apply_limits(const std::string& folder, Capacity& capacity) {
  auto [quota, period] = numbers_in(folder + "/cpu.max");
  if (quota <= 0) {
    quota = numbers_in(folder + "/cpu.cfs_quota_us")[0];
    period = numbers_in(folder + "/cpu.cfs_period_us")[0];
  }
  if (quota > 0 && period > 0) capacity.cpus = std::min(capacity.cpus, std::max(quota / period, 1.0));
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    const double bytes = numbers_in(folder + name)[0];
    if (bytes > 0 && bytes < static_cast<double>(capacity.memory_bytes)) {
      capacity.memory_bytes = static_cast<std::int64_t>(bytes);
    }
  }
}

// The folders of this process's control groups for memory and CPU, each followed by those above it.
std::vector<std::string> group_folders(const std::string& root) {
  std::vector<std::string> folders;
  const std::string groups = try_read_file(root + "/proc/self/cgroup").value_or("");
  for (std::size_t start = 0, end = 0; start < groups.size(); start = end + 1) {
    end = std::min(groups.find('\n', start), groups.size());
    std::string_view line = std::string_view(groups).substr(start, end - start);  // "ID:CONTROLLERS:PATH"
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (!controllers.empty() && controllers != "memory" && controllers != "cpu" && controllers != "cpu,cpuacct")
      continue;
    const std::string mount = (root + "/sys/fs/cgroup/").append(controllers);
    for (std::string group(line.substr(line.find(':') + 1));; group = parent_path(group)) {
      folders.push_back(mount + group);
      if (group.size() <= 1) break;
    }
  }
  return folders;
}

int cpus_in_affinity() {
  std::array<cpu_set_t, 8> sets{};
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return CPU_COUNT_S(sizeof sets, sets.data());
}

}  // namespace

Capacity usable_capacity(const std::string& root) {
  Capacity capacity{.cpus = static_cast<double>(std::max(cpus_in_affinity(), 1)),
                    .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  for (const std::string& folder : group_folders(root)) apply_limits(folder, capacity);
  return capacity;
}

MemoryKills::MemoryKills(const std::string& root) {
  for (const std::string& folder : group_folders(root)) {
    for (const char* name : {"/memory.events", "/memory.oom_control"}) {
      if (!file_) file_ = File(open((folder + name).c_str(), O_RDONLY | O_CLOEXEC));
    }
  }
}

std::int64_t MemoryKills::count() const {
  constexpr std::string_view kKey = "\noom_kill ";
  std::array<char, 512> text{};
  if (!file_ || pread(file_.fd(), text.data(), text.size() - 1, 0) < 0) return 0;
  const std::size_t at = std::string_view(text.data()).find(kKey);
  return at == std::string_view::npos ? 0 : std::strtoll(&text.at(at + kKey.size()), nullptr, 10);
}

}  // namespace trimtab::os
