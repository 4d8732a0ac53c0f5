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
#include <utility>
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
  std::vector<std::string> argv;     // replaces `script` with HostStorage::installed_agent
  Millis grace = 0;                  // what a trial may take from SIGTERM to its end
  std::optional<Millis> trial_time;  // the trial's time limit, which the agent enforces
  std::string output_file;           // with a shared folder: a place for the job's own stdout and stderr
  // A host of this size has run a trial of the experiment on this executor, in this run or an earlier one. A refusal
  // then says nothing against the request, and is to be waited out.
  bool has_precedent = false;
};

// What a platform says of one job or pod.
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
  // Absolute, or starting with "~/". Empty: the user's cache folder. With a shared folder it is not used.
  std::string root;
  bool outlives_host = false;      // `storage`: a later host finds there what an ended one left
  std::string installed_agent;     // the binary's path where the platform supplies it; empty: it is shipped
  std::size_t most_connected = 0;  // hosts take turns when there are more than this; 0: no bound
  bool exit_143_restarts = false;  // a trial that exits so was preempted, whatever becomes of its host
  std::vector<std::string> trial_dir_variables;  // each is set to the trial's folder
};

// A job or a pod that `trimtab gc` has found.
struct ExistingHost {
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

// Whose fault it is that a command from `Platform::command` failed.
enum class ConnectionFault : std::uint8_t {
  kHost,      // the host's, or unknown: the time counts towards `lost_after`
  kPlatform,  // the platform passes no connection on for now
  kDenied,    // the account may not connect, which is final unless it could before
};

// What a platform is made with: its experiment, its options, and where to report.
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
  // host, and `Platform::command` is not used.
  std::function<void(const std::string& reason)> on_outage = [](const std::string& /*reason*/) {};
  Resources resources;  // only for `checks`: what one worker asks for
};

// One way of getting hosts and of reaching them, such as Slurm. Only `checks` and the part for `gc` may block, and
// nothing starts work before it is asked to. Destroying the platform leaves its hosts as they are.
class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual HostStorage storage() const { return {}; }
  // A command whose stdin and stdout lead to this program on a running host. The program is `sh`, unless there is a
  // HostStorage::installed_agent. Not asked for with a shared folder.
  [[nodiscard]] virtual os::Program command(const std::string& /*name*/,
                                            const std::vector<std::string>& /*argv*/) const {
    return {};
  }
  // For hosts that may refuse credentials. If this is not null, it gives the command for `sh` instead, anew for each
  // connection, and hears how the login went.
  [[nodiscard]] virtual LoginStarter login(const std::string& /*name*/) const { return nullptr; }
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
  // As `submit`, for a host that an earlier controller has used. Such a host is never made anew.
  virtual void follow(const HostRequest& /*request*/) {}
  // Calls `done` after every status has been reported that the platform knew of at the time of this call. While
  // the platform gives no answer, `done` waits.
  virtual void refresh(const std::function<void()>& /*done*/) {}
  // Ends the host and deletes all that belongs to it, even if `submit` is still under way; no status follows. Calls
  // `done` once the platform has taken that on, or does not know the host. Until then this keeps trying.
  virtual void remove(const std::string& /*name*/, const std::function<void()>& /*done*/) {}
  // Gives the names of all this experiment's hosts that exist, so that those left by a crash can be removed.
  virtual void list(const std::function<void(std::vector<std::string>)>& /*done*/) {}

  // ---- For `trimtab gc`. Both block, and throw std::runtime_error with the platform's message

  // This experiment's hosts, and those that any other made from the same state folder.
  virtual std::vector<ExistingHost> existing_hosts() { return {}; }
  virtual void purge(const std::vector<std::string>& /*names*/) {}
};

// One value of `executor.name`: its options, its traits, and how to make its Platform.
struct ExecutorKind {
  // With the options that `common_options` gives.
  ComponentSchema schema;
  bool on_demand = false;  // else the option `hosts` names them
  // The hosts and the controller see the same files, and talk through them. Else `Platform::command` leads to a host.
  bool shared_folder = false;
  bool grants_groups = false;  // as in ExecutorInfo
  std::function<std::unique_ptr<Platform>(PlatformContext)> make;
  // May be null. Adds what is known of the machines behind the hosts, and may block.
  std::function<void(const Value& options, ExecutorInfo& terms)> nodes;
};

ExecutorKind ssh_kind();         // standing hosts, reached through the user's own ssh with its configuration
ExecutorKind slurm_kind();       // each host is a batch job
ExecutorKind kubernetes_kind();  // each host is a pod, which a Job, an AdaptDLJob or a Framework owns

// Every executor but `local`.
std::span<const ExecutorKind> executor_kinds();

// Adds to a platform's own options those that the common code reads: `slots`, `lost_after` and `pass_env`, and with a
// default for `linger`, which hosts made on demand need, also that, `reuse` and `workers_per_host`.
std::vector<OptionSchema> common_options(std::vector<OptionSchema> own, std::optional<Millis> linger);

inline HostStatus ended(Exit::Cause cause, std::string detail) {
  return {.phase = HostStatus::Phase::kEnded, .verdict = Exit{.cause = cause, .detail = std::move(detail)}};
}

// Whether `now` has to be reported, after `before` was.
inline bool is_news(const std::optional<HostStatus>& before, const HostStatus& now) {
  return !before || now.phase == HostStatus::Phase::kRequeued || now.phase != before->phase ||
         now.reason != before->reason || now.verdict.has_value() != before->verdict.has_value();
}

}  // namespace trimtab
