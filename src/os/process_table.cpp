#include "os/process_table.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <map>

#include "os/file.h"

namespace trimtab::os {
namespace {

std::string proc_path(int pid) { return "/proc/" + std::to_string(pid); }

template <typename Number>
Number number_in(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

}  // namespace

std::optional<ProcessEntry> find_process(int pid) {
  // "PID (NAME) STATE PARENT GROUP ...", where the name may hold anything. proc(5) numbers the fields from 1.
  const std::string stat = try_read_file(proc_path(pid) + "/stat").value_or("");
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  std::vector<std::string_view> fields(3);
  for (std::size_t space = name_end + 1; space < stat.size(); space = stat.find(' ', space + 1)) {
    fields.push_back(std::string_view(stat).substr(space + 1));
  }
  if (fields.size() <= 22) return std::nullopt;
  const bool has_other_threads = number_in<int>(fields[20]) > 1;
  return ProcessEntry{.id = {.pid = pid, .start_time = number_in<std::uint64_t>(fields[22])},
                      .parent = number_in<int>(fields[4]),
                      .group = number_in<int>(fields[5]),
                      .ended = fields[3].starts_with('Z') && !has_other_threads,
                      .suspended = fields[3].starts_with('T'),
                      .name = stat.substr(name_start, name_end - name_start)};
}

std::vector<ProcessEntry> list_processes() {
  std::vector<ProcessEntry> table;
  for (const std::string& name : list_directory("/proc")) {
    const int pid = number_in<int>(name);
    if (auto entry = pid > 0 ? find_process(pid) : std::nullopt) table.push_back(std::move(*entry));
  }
  return table;
}

std::vector<ProcessEntry> process_trees(std::span<const ProcessEntry> table,
                                        const std::function<bool(const ProcessEntry&)>& is_root) {
  std::vector<ProcessEntry> found;
  std::multimap<int, const ProcessEntry*> children;
  for (const ProcessEntry& entry : table) {
    if (is_root(entry)) {
      found.push_back(entry);
    } else {
      children.emplace(entry.parent, &entry);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    const ProcessId parent = found[next].id;
    while (const auto child = children.extract(parent.pid)) {
      // The table is not read in one instant: an older process cannot be the child of this pid's present owner.
      if (child.mapped()->id.start_time >= parent.start_time) found.push_back(*child.mapped());
    }
  }
  return found;
}

bool started_with_variable(int pid, std::string_view prefix) {
  const std::string variables = '\0' + try_read_file(proc_path(pid) + "/environ").value_or("");
  return variables.find('\0' + std::string(prefix)) != std::string::npos;
}

void send_signal(ProcessId process, int signal) {
  // The open folder pins the process, so that the check and the signal concern the same one.
  const File pinned(open(proc_path(process.pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto entry = find_process(process.pid);
  if (!pinned || !entry || entry->id != process) return;
  // Kernels before 5.1 and some sandboxes lack this call.
  if (syscall(SYS_pidfd_send_signal, pinned.fd(), signal, nullptr, 0) != 0 && errno != ESRCH) kill(process.pid, signal);
}

}  // namespace trimtab::os
