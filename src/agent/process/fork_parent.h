#pragma once
// A trial that is a Python function starts like any other. Once its imports are done it may offer to stay, as the
// parent of that trial and of the keeper's next ones. python/trimtab/call/_parent.py is the other end:
//
//   parent: "parent PID"    keeper: "yes", or "no", and then it runs its one trial itself
//   keeper: "run", and a NUL and NAME=value for each of the variables that differ between trials
//   fork:   "trial PID"     keeper: "yes", once the agent has been told. A stale fork exits instead
//   parent: "ended STATUS"  keeper: "yes", and only then is the fork collected
//
// The parent is the keeper's child, so a trial's orphans still come to the keeper, and so does a trial whose parent
// dies.
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab::agent {

// A hash that is equal for trials that can be forks of one parent, and 0 for a trial that does not ask to be forked.
// `program` is its working folder's plan and its arguments, and `env` has "NAME=value" and a NUL for each variable.
std::uint64_t fork_key_of(std::string_view program, std::string_view env);

// A keeper's end of the conversation with its fork parent, of which it has at most one.
class ForkParent {
 public:
  struct Offer {
    os::File socket;       // for the process to inherit
    std::string variable;  // for the process's environment: names the socket
  };
  struct Message {
    enum class Kind : std::uint8_t { kNone, kReady, kForked, kEnded };

    Kind kind = Kind::kNone;
    int number = 0;  // a pid, or for kEnded a wait status
  };

  // Lets a process that is about to be spawned become the parent.
  Offer offer(std::uint64_t fork_key);
  // The parent's next message. Never waits, and gives kNone for a closed socket.
  Message read();
  void answer(bool agreed);
  void accept(int pid);

  // The pid of a new trial, which awaits an answer. Nullopt when the parent fails, or the agent has another order.
  std::optional<int> fork_trial(std::span<char* const> env);
  // Drops a parent that has been collected, or an offer that was not taken up.
  void forget();
  // Between trials: ends the parent, and returns when the keeper has no children.
  void dismiss();

  [[nodiscard]] bool serves(std::uint64_t fork_key) const { return pid_ > 0 && socket_ && fork_key == fork_key_; }
  [[nodiscard]] int pid() const { return pid_; }  // 0 when there is none
  [[nodiscard]] int socket() const { return socket_.fd(); }

 private:
  void send(std::string_view message);

  os::File socket_;
  std::uint64_t fork_key_ = 0;
  int pid_ = 0;
};

// Whether this process, which has one thread, has a child other than `pid`, be it one that has ended.
bool has_child_besides(int pid);

}  // namespace trimtab::agent
