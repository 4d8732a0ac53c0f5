#pragma once
// The agent's side of keeper.h.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/process/keeper.h"
#include "core/project_files.h"
#include "os/event_loop.h"
#include "os/file.h"

namespace trimtab::agent {

// Where a trial has written a piece of its output.
enum class Stream : std::uint8_t { kStdout, kStderr };

// All that a keeper needs to start one attempt.
struct TrialProcess {
  std::string working_dir;
  std::string outcome_file;  // empty: the keeper leaves none
  std::vector<std::string> argv;
  std::string env;  // "NAME=value" and a NUL for each
  Millis grace = 0;
  std::string folder_plan;  // as JSON; empty for none
  AttemptKey key;
  bool in_gang = false;
  bool discard_files = false;
};

// Starts one keeper process, sends it orders, and passes its events and its trial's output on.
class KeeperLink {
 public:
  // Hears what becomes of one trial's processes. All calls come from the loop.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_spawned(int pid) = 0;
    virtual void on_output(Stream stream, std::string_view text) = 0;
    virtual void on_used_files(FileUse use) = 0;
    // Follows all the output, and comes last unless the outcome `holds_folder`. With a failure, nothing was started.
    virtual void on_ended(const KeeperEvent& outcome, const std::optional<os::Error>& failure) = 0;
    virtual void on_stored_files(bool has_files, const std::optional<os::Error>& failure) = 0;
    // The keeper has died. This may take the place of `on_ended` or of `on_stored_files`.
    virtual void on_keeper_lost() = 0;
  };

  KeeperLink(os::EventLoop& loop, int lock_fd, rlim_t file_limit);
  KeeperLink(const KeeperLink&) = delete;
  KeeperLink& operator=(const KeeperLink&) = delete;
  ~KeeperLink();

  // False when the keeper turns out to be dead; then nothing was started.
  bool run(const TrialProcess& process, std::uint64_t fork_key, Observer& observer);
  // SIGTERM after `delay`, which a later call may change, and SIGKILL at most `grace` after that.
  void end(Millis delay, Millis grace);
  // Has the files stored, after an outcome that `holds_folder`. The answer is `on_stored_files`.
  void store_files();
  // Delivers `on_spawned` now if it has happened, so that it precedes what the trial reported.
  void catch_up();
  // Lets an idle keeper begin to leave, which the destructor awaits.
  void dismiss();

  [[nodiscard]] bool alive() const { return static_cast<bool>(socket_); }
  [[nodiscard]] bool busy() const { return observer_ != nullptr; }
  // The fork key of the last trial that the keeper ran.
  [[nodiscard]] std::uint64_t fork_key() const { return fork_key_; }
  // A fork shows the environment that its parent was started with, so this variable finds it where its own cannot.
  [[nodiscard]] const std::string& fork_mark() const { return fork_mark_; }

 private:
  bool send(const KeeperOrder& order, std::string_view text = "");
  void read_events();
  void read_output(Stream stream, int max_reads);
  void close();

  os::EventLoop* loop_;
  os::File socket_;
  os::File stdout_;
  os::File stderr_;
  int pid_ = 0;
  std::uint64_t fork_key_ = 0;
  std::string fork_mark_;
  Observer* observer_ = nullptr;
  bool spawn_seen_ = false;
};

// The agent's keepers. It starts one whenever all are busy.
class KeeperPool {
 public:
  // Waits until the keepers of an earlier agent have ended their trials and exited.
  explicit KeeperPool(os::EventLoop& loop);
  KeeperPool(const KeeperPool&) = delete;
  KeeperPool& operator=(const KeeperPool&) = delete;
  ~KeeperPool();

  // Runs the process under an idle keeper, or a new one. The link is the caller's until its observer has heard the
  // end. Throws os::Error.
  KeeperLink& run(const TrialProcess& process, KeeperLink::Observer& observer);

 private:
  os::EventLoop* loop_;
  os::File lock_;
  rlim_t trial_file_limit_ = 0;
  std::vector<std::unique_ptr<KeeperLink>> keepers_;
};

}  // namespace trimtab::agent
