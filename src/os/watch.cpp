#include "os/watch.h"

#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

namespace trimtab::os {

FileWatch::FileWatch() : inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "a file watch") {}

int FileWatch::add(const std::string& path) {
  return inotify_add_watch(inotify_.fd(), path.c_str(), IN_MODIFY | IN_MOVED_TO | IN_MOVE_SELF | IN_DELETE_SELF);
}

bool FileWatch::wait(Millis timeout) {
  pollfd ready{.fd = inotify_.fd(), .events = POLLIN};
  return poll(&ready, 1, static_cast<int>(std::clamp<Millis>(timeout, 0, INT_MAX))) > 0 && !take_changes().empty();
}

std::vector<std::string> FileWatch::take_changes() {
  std::vector<std::string> names;
  std::array<char, 16384> buffer;
  const std::size_t count = inotify_ ? inotify_.read(buffer) : 0;
  for (std::size_t at = 0; at < count;) {
    inotify_event event{};
    std::memcpy(&event, &buffer.at(at), sizeof event);
    at += sizeof event;
    names.emplace_back(event.len > 0 ? &buffer.at(at) : "");
    at += event.len;
  }
  return names;
}

}  // namespace trimtab::os
