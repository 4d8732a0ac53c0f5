#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "os/event_loop.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::os {

// A program that runs beside an event loop. Destroying this kills it, with its process group.
class Subprocess {
 public:
  struct Task {
    Program program;  // its three descriptors are ignored
    std::string input;
    Millis timeout = 0;                               // 0: none
    std::function<void(std::string_view)> on_output;  // if set, takes stdout as it comes; must not destroy this
    // Called once, from the loop, and may destroy this. A program that cannot be started ends with the code 127.
    std::function<void(const Captured&)> on_end;
  };

  static constexpr int kCannotStart = 127;

  Subprocess(EventLoop& loop, Task task);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

 private:
  void start();
  void read(File& pipe);
  void close(File& pipe);
  void await_exit(Millis pause);
  void kill();
  void finish();

  EventLoop* loop_;
  Task task_;
  int pid_ = 0;
  File output_;
  File errors_;
  Captured captured_;
  Timer deadline_;
  Timer next_look_;
};

// Runs it to its end on a loop of its own, for callers that may block.
Captured run_task(Subprocess::Task task);

}  // namespace trimtab::os
