#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "os/event_loop.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::os {

// A program that runs beside an event loop. Destroying the Subprocess kills the program, with its process group.
class Subprocess {
 public:
  // What to run, and whom to tell of its output and its end.
  struct Task {
    Program program;  // its three descriptors are ignored
    std::string input;
    Millis timeout = 0;  // 0: none
    // If set, gets stdout as it comes; must not destroy the Subprocess.
    std::function<void(std::string_view)> on_output;
    // Called once, from the loop, and may destroy the Subprocess. A program that cannot start ends with kCannotStart.
    std::function<void(const ProgramResult&)> on_end;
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
  ProgramResult captured_;
  Timer deadline_;
  Timer poll_timer_;
};

// Runs a task to its end on a loop of its own, for callers that may block.
ProgramResult run_task(Subprocess::Task task);

}  // namespace trimtab::os
