#pragma once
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

// The Python process that runs a user's own algorithm. docs/algorithms.md describes the messages. An object serves one
// thread, which it may block. The destructor kills the process and its children.
class AlgorithmProcess {
 public:
  // `program` names the interpreter. The process's output is appended to the log. Throws os::Error.
  AlgorithmProcess(os::Program program, const std::string& log_path);
  AlgorithmProcess(const AlgorithmProcess&) = delete;
  AlgorithmProcess& operator=(const AlgorithmProcess&) = delete;
  ~AlgorithmProcess();

  // Never blocks: what the socket does not take now is sent by `receive`.
  void send(const Value& message);
  // Returns nullopt when no reply has come in time. Throws std::runtime_error, with the traceback, once the
  // algorithm has raised an exception or its process has ended.
  std::optional<Value> receive(Millis patience);
  // The algorithm's call stack at this moment, as Python prints it; empty if the process does not answer.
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
