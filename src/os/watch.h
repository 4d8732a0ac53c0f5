#pragma once
#include <string>
#include <vector>

#include "os/clock.h"
#include "os/file.h"

namespace trimtab::os {

// Reports changes to files, through inotify. It cannot see what other hosts write, and the system limits the number of
// watches, so callers must also poll now and then.
class FileWatch {
 public:
  FileWatch();

  // Watches a file, or the files directly in a folder, from now on. Returns an id, or -1 when it cannot.
  int add(const std::string& path);

  // Sleeps until something has changed since the last call (true) or the time is up (false).
  bool wait(Millis timeout);

  // For an event loop: readable after a change. -1 when the system has no watches left.
  [[nodiscard]] int fd() const { return inotify_.fd(); }
  // The names of what changed within watched folders. An empty one means a watched file, or that changes were missed.
  std::vector<std::string> take_changes();

 private:
  File inotify_;
};

}  // namespace trimtab::os
