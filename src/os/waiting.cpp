#include "os/waiting.h"

#include <cstdio>
#include <utility>

#include "os/file.h"
#include "os/process.h"

namespace trimtab::os {
namespace {

thread_local std::function<void(const std::string&)> notice_display;

}  // namespace

bool is_suspended(const std::string& host, std::int64_t pid) {
  if (host != host_name()) return false;
  // "PID (NAME) STATE ...", where the name may hold anything.
  const std::string stat = try_read_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  const std::size_t name_end = stat.rfind(')');
  return name_end != std::string::npos && std::string_view(stat).substr(name_end).starts_with(") T");
}

std::string describe_suspension(const std::string& who, std::int64_t pid) {
  const std::string number = std::to_string(pid);
  return who + " (process " + number + ") is suspended; `kill -CONT " + number + "` lets it go on";
}

WaitNotice::Redirection::Redirection(std::function<void(const std::string&)> say)
    : former_(std::exchange(notice_display, std::move(say))) {}

WaitNotice::Redirection::~Redirection() { notice_display = std::move(former_); }

void WaitNotice::say(const std::string& reason) {
  if (std::exchange(said_, reason) == reason || reason.empty()) return;
  if (notice_display) return notice_display(reason);
  (void)std::fprintf(stderr, "%s\n", reason.c_str());
}

}  // namespace trimtab::os
