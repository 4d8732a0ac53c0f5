#pragma once
// What is special to one way of getting hosts. Everything else is common to all of them: installing and reaching the
// agent, shipping, reconnecting, `lost_after`, `reuse`, and what the end of a host means for its trials.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/host_messages.h"
#include "core/options.h"
#include "executors/login.h"
#include "os/event_loop.h"
#include "os/process.h"

namespace trimtab {

// What the names of an experiment's jobs and pods begin with.
inline std::string host_name_prefix(const std::string& experiment_id) { return "tt" + experiment_id.substr(0, 12); }

// A job or a pod to be made. It is there to run an agent, and knows nothing of trials.
struct HostRequest {
  // "tt" and lower-case letters and digits, at most 40, from the experiment's id and the first attempt that it is for.
  std::string name;
  Resources resources;  // of all its workers together
  std::int64_t workers = 1;
  // For a gang on several hosts: the names of all. Each is submitted, followed and removed, the first one first.
  std::vector<std::string> group;
  std::vector<std::string> group_scripts;  // with a shared folder: the `script` of each
  // For `sh -c`, or a batch script less its first line. It becomes the agent, which passes SIGTERM on to the trial
  // and then exits with 143. It holds no secret.
  std::string script;
  std::vector<std::string> argv;     // in its place with HostStorage::installed_agent, since the host may have no sh
  Millis grace = 0;                  // what a trial may take from SIGTERM to its end
  std::optional<Millis> trial_time;  // which the agent enforces
  std::string output_file;           // with a shared folder: a place for the job's own stdout and stderr
  // A host of this size has run a trial of the experiment on this executor, in this run or an earlier one. A refusal
  // then says nothing against the request, and is to be waited out.
  bool has_precedent = false;
};

struct HostStatus {
  enum class Phase : std::uint8_t {
    kPending,
    kRunning,
    kEnding,    // the platform is taking it away, and its agent may still answer
    kRequeued,  // it was taken away, and will run again under its name. Reported once for each time
    kEnded,     // also when the platform refused it, will never start it, or does not know it
  };

  Phase phase = Phase::kPending;
  std::string reason;  // while it is pending: "job 41 is pending (Resources)"
  // Why it ends: always there for kRequeued and kEnded, and for kEnding once it is known. `detail` completes
  // "the trial ended, since ...", and `cause` says what becomes of the trial:
  //   kPreempted   preempted, evicted, deleted or rescaled: it goes on from its checkpoint and spends no retry
  //   kLost        the node failed, or the cause is unknown: the same
  //   kTimedOut    the job's time limit
  //   kSignaled    out of memory, or the job failed: a failure
  //   kNotStarted  refused, or its image cannot be pulled: a failure
  std::optional<Exit> verdict;
  bool returns = false;  // for kEnding with a verdict: kRequeued is to follow
};

// Where an executor's hosts keep trimtab's files.
struct HostStorage {
  // Absolute, or starting with "~/". Empty: the user's cache folder, or with a shared folder the state folder.
  std::string root;
  bool outlives_host = false;      // `storage`: a later host finds there what an ended one left
  std::string installed_agent;     // the binary's path where the platform supplies it; empty: it is shipped
  std::size_t most_connected = 0;  // hosts take turns when there are more than this; 0: no bound
  bool exit_143_restarts = false;  // a trial that exits so was preempted, whatever becomes of its host
  std::vector<std::string> trial_dir_variables;  // each is set to the trial's folder
};

// A job or a pod that exists.
struct Remnant {
  std::string name;
  std::string state;  // in the platform's words
  bool of_this_experiment = true;
};

// One step of `trimtab doctor`.
struct Check {
  std::string step;  // "kubectl"
  bool passed = false;
  std::string finding;
  std::string advice;  // after a failure: what to do
};

// Whose doing it is that a command from `Platform::shell` failed.
enum class ConnectionFault : std::uint8_t {
  kHost,      // or unknown: the time counts towards `lost_after`
  kPlatform,  // the platform passes no connection on for now
  kDenied,    // the account may not connect, which is final unless it could before
};

struct PlatformContext {
  os::EventLoop* loop = nullptr;
  std::string experiment_id;
  std::string experiment_name;
  std::string state_dir;
  Value options;  // with their defaults
  // To be called from the loop, never from within a call to the platform. Repeating a status is harmless, but for
  // kRequeued. While the platform itself cannot be reached, hosts keep their status.
  std::function<void(const std::string& name, const HostStatus& status)> on_status;
  // To be called in the same way after each poll: with the reason if the platform gave no answer, as in "Slurm does not
  // answer: ...", and else with an empty text, before any `refresh` is done. During an outage no time counts against a
  // host, and `Platform::shell` is not used.
  std::function<void(const std::string& reason)> on_outage = [](const std::string& /*reason*/) {};
  Resources resources;  // only for `checks`: what one worker asks for
};

// Nothing but `checks` and the part for `gc` may block, or start work before it is asked to. Destroying it leaves the
// hosts as they are.
class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual HostStorage premises() const = 0;
  // A command whose stdin and stdout lead to `sh` on a running host. Not asked for with a shared folder.
  [[nodiscard]] virtual os::Program shell(const std::string& name) const = 0;
  // Where a host may refuse credentials: gives that command anew for each connection, and hears how the login went.
  [[nodiscard]] virtual LoginStarter login(const std::string& /*name*/) const { return nullptr; }
  // As `shell`, for a program on the host, which need have no sh. Only asked for with HostStorage::installed_agent.
  [[nodiscard]] virtual os::Program command(const std::string& /*name*/,
                                            const std::vector<std::string>& /*argv*/) const {
    return {};
  }
  // What the user can do about such a command that failed with this on its stderr. May be empty.
  [[nodiscard]] virtual std::string advice(const std::string& /*name*/, const std::string& /*errors*/) const {
    return "";
  }
  // Called once for each such command that failed.
  virtual ConnectionFault on_connection_failed(const std::string& /*errors*/) { return ConnectionFault::kHost; }
  // What can be tried without a host: the client program, signing in, permissions.
  virtual std::vector<Check> checks() = 0;

  // ---- Only for hosts that are made on demand

  // Makes the host unless one of that name exists, and reports its status from now on. Failures that may pass are
  // tried again, and shown as a reason for pending.
  virtual void submit(const HostRequest& /*request*/) {}
  // The same for a host that an earlier controller has used. It is never made anew.
  virtual void follow(const HostRequest& /*request*/) {}
  // Calls `done` after every status has been reported that the platform knew of at the time of this call. While
  // the platform gives no answer, `done` waits.
  virtual void refresh(const std::function<void()>& /*done*/) {}
  // Ends it and deletes all that belongs to it, even if `submit` is still under way; no status follows. Calls `done`
  // once the platform has taken that on, or does not know it. Until then it keeps trying.
  virtual void remove(const std::string& /*name*/, const std::function<void()>& /*done*/) {}
  // Gives the names of all this experiment's hosts that exist, so that those left by a crash can be removed.
  virtual void list(const std::function<void(std::vector<std::string>)>& /*done*/) {}

  // ---- For `trimtab gc`. Both block, and throw std::runtime_error with the platform's complaint

  // This experiment's hosts, and those that any other made from the same state folder.
  virtual std::vector<Remnant> remnants() { return {}; }
  virtual void purge(const std::vector<std::string>& /*names*/) {}
};

struct ExecutorKind {
  // With the options that `common_options` gives.
  ComponentSchema schema;
  bool on_demand = false;  // else the option `hosts` names them
  // Its hosts and the controller see the same files, and talk through them. Else `Platform::shell` leads there.
  bool shared_folder = false;
  bool grants_groups = false;  // as in ExecutorTerms
  std::function<std::unique_ptr<Platform>(PlatformContext)> make;
  // Adds what it can tell of the machines behind its hosts. It blocks.
  std::function<void(const Value& options, ExecutorTerms& terms)> nodes;
};

// Every executor but `local`.
std::span<const ExecutorKind> executor_kinds();

// Adds to a platform's own options those that the common code reads: `slots`, `lost_after` and `pass_env`, and with a
// default for `linger`, which hosts made on demand need, also that, `reuse` and `workers_per_host`.
std::vector<OptionSchema> common_options(std::vector<OptionSchema> own, std::optional<Millis> linger);

}  // namespace trimtab
