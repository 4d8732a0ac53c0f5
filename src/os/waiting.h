#pragma once
// Notices for long waits. A command that waits for another process says so, and whether that process is suspended.
#include <cstdint>
#include <functional>
#include <string>

#include "os/clock.h"

namespace trimtab::os {

// A shorter wait than this gets no notice.
inline constexpr Millis kSilentWait = 5000;

// Whether a process is stopped, as by Ctrl-Z. False for one on another host, which cannot be seen from here.
bool is_suspended(const std::string& host, std::int64_t pid);
// "its agent (process 42) is suspended; `kill -CONT 42` lets it go on"
std::string describe_suspension(const std::string& who, std::int64_t pid);

// Prints why this thread waits, on standard error, without repeating the same reason.
class WaitNotice {
 public:
  // While it lives, this thread's notices go to a function instead, for a display that redraws the terminal.
  class Redirection {
   public:
    explicit Redirection(std::function<void(const std::string&)> say);
    Redirection(const Redirection&) = delete;
    Redirection& operator=(const Redirection&) = delete;
    ~Redirection();

   private:
    std::function<void(const std::string&)> former_;
  };

  [[nodiscard]] Millis waited() const { return monotonic_ms() - began_; }
  // An empty reason prints nothing, and lets the last reason be printed again.
  void say(const std::string& reason);

 private:
  Millis began_ = monotonic_ms();
  std::string said_;
};

}  // namespace trimtab::os
