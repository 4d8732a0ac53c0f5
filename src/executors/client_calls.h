#pragma once
// Calling a cluster's own client program, such as sbatch or kubectl.
#include <cstddef>
#include <deque>
#include <initializer_list>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "os/subprocess.h"

namespace trimtab {

inline constexpr os::Millis kClientTimeout = 120'000;

// Runs a few calls at a time, in their order, so that a large sweep swamps neither this machine nor the server.
class ClientCalls {
 public:
  using Results = std::map<std::string, os::ProgramResult>;

  ClientCalls(os::EventLoop& loop, std::size_t most_at_once) : loop_(&loop), most_at_once_(most_at_once) {}

  void run(os::Subprocess::Task task);
  // Gives `done` the results of all the calls, under their keys. With no calls, `done` runs at once.
  void run_all(std::map<std::string, os::Subprocess::Task> tasks, const std::function<void(const Results&)>& done);

 private:
  void start_next();

  os::EventLoop* loop_;
  std::size_t most_at_once_;
  std::deque<os::Subprocess::Task> waiting_;
  std::list<std::optional<os::Subprocess>> running_;
};

// Blocks until the call has ended, and returns its output. Throws std::runtime_error if the call fails.
std::string run_or_throw(os::Subprocess::Task task);

// Why a call failed, as one line in the program's own words.
std::string error_summary(const os::ProgramResult& call, std::string_view program);
bool program_is_missing(const os::ProgramResult& call);

// Whether the text holds any of the phrases.
bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases);
// The last line that is not blank, cut to a length fit for a reason.
std::string last_line_of(std::string_view text);

// The pause after this many failures in a row.
os::Millis pause_after_failures(int failures);

}  // namespace trimtab
