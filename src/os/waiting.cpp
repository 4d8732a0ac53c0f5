#include "os/waiting.h"

#include <cstdio>
#include <utility>

#include "os/process.h"
#include "os/process_table.h"

namespace trimtab::os {
namespace {

thread_local std::function<void(const std::string&)> notice_display;

}  // namespace

bool is_suspended(const std::string& host, std::int64_t pid) {
  const auto process =
      host == host_name() && std::in_range<int>(pid) ? find_process(static_cast<int>(pid)) : std::nullopt;
  return process && process->suspended;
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
