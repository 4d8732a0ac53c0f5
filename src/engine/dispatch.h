#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "engine/attempts.h"
#include "engine/gang.h"
#include "engine/hosts.h"

namespace trimtab {

// Follows each attempt on its hosts, through lost connections and preemption. An attempt ends only when its checkpoints
// and files are in the state folder or known to be lost, and when its platform has said whether it caused the end.
// Reports wait for neither. In a gang this holds for each worker, and when one worker fails the others are stopped.
class Dispatch {
 public:
  using OnEnded = std::function<void(const Trial&, const Exit&)>;

  // The first three arguments must outlive this object.
  Dispatch(Recorder& recorder, Hosts& hosts, Attempts& attempts, OnEnded on_ended)
      : recorder_(&recorder), hosts_(&hosts), attempts_(&attempts), on_ended_(std::move(on_ended)) {}

  void start(const Trial& trial, std::vector<Placement> by_rank);
  void receive(const HostId& id, HostNews news);
  // Gives up the attempts whose hosts have been unreachable, or have not been granted, for too long.
  void pass_time();
  // Does what has become possible for the trials that have changed. Returns whether another call is needed.
  bool tend(const std::set<TrialId>& changed);

  // Whether the checkpoint is being copied into the state folder. It must not be released meanwhile.
  [[nodiscard]] bool is_collecting(TrialId trial, const CheckpointId& id) const;
  // Deletes the checkpoints on a host's disk that the journal does not list, as after a crash.
  void drop_strays(const HostId& host, std::span<const CheckpointId> on_disk);

 private:
  enum class Answer : std::uint8_t { kNotAsked, kAwaited, kGiven };

  // What is under way for one worker. A new connection resets all of it but `platform_exit` and `end`.
  struct PendingRequests {
    std::optional<Exit> verdict;  // the platform's account, if it takes the host away
    std::optional<WorkerEnd> exit;  // the end that the agent reported
    std::optional<WorkerEnd> end;  // the end that counts; once it is set, nothing more is awaited
    CheckpointId collecting;  // the checkpoint that is on its way to the state folder
    Answer files = Answer::kNotAsked;  // the order CollectFiles
    Answer confirmation = Answer::kNotAsked;  // the order ConfirmExit
    std::string files_failure;
    // Set while the start is held back: why, or empty if a host's state explains it.
    std::optional<std::string> withheld;
  };

  void on(Host& host, Welcome& welcome);
  void on(Host& host, HostFacts& facts);
  void on(Host& host, AttemptRecord& record);
  void on(Host& host, Parted& parted);
  void on(Host& host, Unreachable& unreachable);
  void on(Host& host, Pending& pending);
  void on(Host& host, Confirmed& confirmed);
  void on(Host& host, Holding& holding);
  void on(Host& host, Doomed& doomed);
  void on(Host& host, Gone& gone);
  void on(Host& host, CheckpointCollected& collected);
  void on(Host& host, FilesCollected& collected);

  void follow(AttemptKey key, bool has_begun);
  std::optional<std::string> obstacle_to(AttemptKey key, const Checkpoint* restored);
  void advance(AttemptKey key);
  bool is_folder_in_use(AttemptKey key, const Host& host);
  void collect_checkpoint(const Trial& trial, PendingRequests& errands);
  void lose_checkpoint(const Trial& trial, const Checkpoint& checkpoint, const std::string& why);
  void forget_restore_point(const Trial& trial);
  void wake_those_waiting_for(const CheckpointId& id);
  void give_up(AttemptKey key, const Exit& cause);
  void break_up(const Trial& trial, StopAttempt::When when = StopAttempt::When::kNow);
  void finish(AttemptKey key, WorkerEnd end);
  void conclude(const Trial& trial, std::span<const AttemptKey> keys);
  void explain(const Trial& trial);
  [[nodiscard]] bool is_stray(const HostId& host, const CheckpointId& id) const;
  [[nodiscard]] bool is_outlived(const Trial& trial) const;
  void review(Host& host);
  [[nodiscard]] const Trial& trial(TrialId id) const { return recorder_->experiment().trial(id); }

  Recorder* recorder_;
  Hosts* hosts_;
  Attempts* attempts_;
  OnEnded on_ended_;
  std::map<AttemptKey, PendingRequests> errands_;  // the workers of open attempts
  std::map<CheckpointId, std::set<TrialId>> withheld_for_;  // trials that start once the checkpoint is collected
  std::map<TrialId, StopAttempt::When> broken_;  // gangs in which a worker has failed or is losing its host
  std::set<TrialId> outlived_;  // gangs whose rank 0 has ended, until the wait for the rest is recorded
  std::set<TrialId> due_;  // the trials that advance_trials must look at
  bool has_concluded_ = false;
};

}  // namespace trimtab
