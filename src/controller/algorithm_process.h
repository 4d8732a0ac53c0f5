#pragma once
// The Python process that runs a user's own algorithm. docs/algorithms.md describes what is said to it.
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"
#include "core/value.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab {

// python/algorithm_host.py, built into the binary.
std::string_view algorithm_host_source();

// For one thread, which it may block. Destroying it kills the process, with its children.
class AlgorithmProcess {
 public:
  // `program` names the interpreter. Its output is appended to the log. Throws os::Error.
  AlgorithmProcess(os::Program program, const std::string& log_path);
  AlgorithmProcess(const AlgorithmProcess&) = delete;
  AlgorithmProcess& operator=(const AlgorithmProcess&) = delete;
  ~AlgorithmProcess();

  // Never waits.
  void send(const Value& message);
  // Nullopt when no reply has come within that time. Throws std::runtime_error, with the traceback, once the
  // algorithm has raised an exception or its process has ended.
  std::optional<Value> receive(Millis patience);
  // Where it is at this moment, as Python prints it; empty if it does not say.
  std::string current_stack();

 private:
  void flush();
  std::string read_stack();
  [[noreturn]] void report_end();

  os::File channel_;
  os::File stacks_;
  int pid_ = 0;
  std::string unsent_;
  std::string unread_;
};

}  // namespace trimtab
