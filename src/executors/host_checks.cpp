#include "executors/host_checks.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "core/text.h"
#include "os/file.h"
#include "os/subprocess.h"

namespace trimtab {
namespace {

// The threads of the controller itself and of the local agent.
constexpr std::int64_t kThreadsOfController = 16;

// How many more threads a limit allows, and that limit in words.
struct Headroom {
  std::int64_t threads = std::numeric_limits<std::int64_t>::max();
  std::string limit;
};

// The limit counts threads, and does not bind root.
Headroom room_under_ulimit() {
  rlimit limit{};
  if (getuid() == 0 || getrlimit(RLIMIT_NPROC, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  auto room = static_cast<std::int64_t>(limit.rlim_cur);
  for (const std::string& name : os::list_directory("/proc")) {
    // A process's folder `task` has a link for each thread, and two more.
    struct stat tasks{};
    if (parse_integer(name) && stat(("/proc/" + name + "/task").c_str(), &tasks) == 0 && tasks.st_uid == getuid())
      room -= static_cast<std::int64_t>(tasks.st_nlink) - 2;
  }
  return {room, fmt::format("ulimit -u is {}", limit.rlim_cur)};
}

// systemd's TasksMax, on this process's cgroup or one above it.
Headroom room_in_cgroups() {
  const auto number_in = [](const std::string& file) {
    return parse_integer(trim(os::try_read_file(file).value_or("")));
  };
  Headroom least;
  for (const std::string& line : split(os::try_read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "pids")) continue;
    const std::string top = fields[1].empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/pids";
    for (std::string folder = top + fields[2]; folder.size() >= top.size(); folder.resize(folder.rfind('/'))) {
      const auto most = number_in(folder + "/pids.max");
      const std::int64_t room = most ? *most - number_in(folder + "/pids.current").value_or(0) : least.threads;
      if (most && room < least.threads) least = {room, fmt::format("{}/pids.max is {}", folder, *most)};
    }
  }
  return least;
}

}  // namespace

std::vector<Check> check_own_host(std::int64_t threads_needed) {
  constexpr Millis kSecond = 1000;
  std::vector<Check> checks;
  const Headroom room = std::ranges::min({room_under_ulimit(), room_in_cgroups()}, {}, &Headroom::threads);
  if (const std::int64_t needed = kThreadsOfController + threads_needed; room.threads < needed) {
    checks.push_back({.step = "processes",
                      .finding = fmt::format("a run may need {} processes and threads here, and {} are left: {}",
                                             needed, std::max<std::int64_t>(0, room.threads), room.limit),
                      .advice = "end other programs of yours, or run trimtab on another machine or in a job"});
  }
  if (rlimit cpu{}; getrlimit(RLIMIT_CPU, &cpu) == 0 && cpu.rlim_cur != RLIM_INFINITY) {
    checks.push_back({.step = "CPU time",
                      .passed = true,
                      .finding = fmt::format("this machine ends a process after {} of CPU time (ulimit -t); if that "
                                             "ends a run, the same command continues it",
                                             format_duration(static_cast<Millis>(cpu.rlim_cur) * kSecond))});
  }
  if (os::run_task({.program = {.argv = {"/bin/sh", "-c", std::string(kLogoutKills)}}}).succeeded()) {
    checks.push_back({.step = "logout",
                      .passed = true,
                      .finding = "systemd ends a run on this machine when you log out, also with --detach; to keep it, "
                                 "run `loginctl enable-linger`, and start it with `systemd-run --user --scope`"});
  }
  return checks;
}

}  // namespace trimtab
