#pragma once
// No command waits in silence: one that depends on another process says so, and whether that process is suspended.
#include <cstdint>
#include <functional>
#include <string>

#include "os/clock.h"

namespace trimtab::os {

// A wait that is shorter than this needs no words.
inline constexpr Millis kSilentWait = 5000;

// Whether the process is stopped, as by Ctrl-Z. False for one on another host, which cannot be seen from here.
bool is_suspended(const std::string& host, std::int64_t pid);
// "its agent (process 42) is suspended; `kill -CONT 42` lets it go on"
std::string describe_suspension(const std::string& who, std::int64_t pid);

// Says why this thread waits, on standard error, and each reason only once in a row.
class WaitNotice {
 public:
  // Takes the notices of its thread for as long as it lives, for a display that redraws the terminal.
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
  // An empty reason says nothing, and lets the last one be said again.
  void say(const std::string& reason);

 private:
  Millis began_ = monotonic_ms();
  std::string said_;
};

}  // namespace trimtab::os
