#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "engine/attempts.h"
#include "engine/hosts.h"

namespace trimtab {

// Follows each attempt on its hosts, through lost connections and preemption. An attempt ends only when its checkpoints
// and files are in the state folder or known to be lost, and when its platform has said whether it caused the end.
// Reports wait for neither. In a gang this holds for each worker, and when one worker fails the others are stopped.
class Dispatcher {
 public:
  using OnEnded = std::function<void(const Trial&, const Exit&)>;

  // The first three arguments must outlive this object.
  Dispatcher(Recorder& recorder, Hosts& hosts, Attempts& attempts, OnEnded on_ended)
      : recorder_(&recorder), hosts_(&hosts), attempts_(&attempts), on_ended_(std::move(on_ended)) {}

  void start(const Trial& trial, std::vector<Placement> by_rank);
  void receive(const HostId& id, HostUpdate news);
  // Gives up the attempts whose hosts have been unreachable, or have not been granted, for too long.
  void handle_timeouts();
  // Does what has become possible for the trials that have changed. Returns whether another call is needed.
  bool tend(const std::set<TrialId>& changed);

  // Whether the checkpoint is being copied into the state folder. Such a checkpoint must not be released.
  [[nodiscard]] bool is_collecting(TrialId trial, const CheckpointId& id) const;
  // Deletes the checkpoints on a host's disk that the journal does not list, as after a crash.
  void drop_orphans(const HostId& host, std::span<const CheckpointId> on_disk);

 private:
  enum class RequestState : std::uint8_t { kNotSent, kSent, kAnswered };

  // What is under way for one worker. A new connection resets all of it but `platform_exit` and `end`.
  struct WorkerState {
    std::optional<Exit> platform_exit;                   // the platform's account, if it takes the host away
    std::optional<WorkerEnd> reported;                   // the end that the agent reported
    std::optional<WorkerEnd> end;                        // the end that counts; once it is set, nothing more is awaited
    CheckpointId collecting;                             // the checkpoint that is on its way to the state folder
    RequestState files = RequestState::kNotSent;         // the order CollectFiles
    RequestState confirmation = RequestState::kNotSent;  // the order ConfirmExit
    std::string files_failure;
    // Set while the start is held back. The text says why, and is empty if a host's state explains the wait.
    std::optional<std::string> held_back;
  };

  void on(Host& host, Welcome& welcome);
  void on(Host& host, HostFacts& facts);
  void on(Host& host, AttemptRecord& record);
  void on(Host& host, HostDisconnected& disconnected);
  void on(Host& host, HostUnreachable& unreachable);
  void on(Host& host, HostPending& pending);
  void on(Host& host, ExitConfirmed& confirmed);
  void on(Host& host, StopAcknowledged& acknowledged);
  void on(Host& host, HostTerminating& notice);
  void on(Host& host, HostGone& gone);
  void on(Host& host, CheckpointCollected& collected);
  void on(Host& host, FilesCollected& collected);

  void start_or_attach(AttemptKey key, bool has_begun);
  std::optional<std::string> obstacle_to(AttemptKey key, const Checkpoint* restored);
  void advance(AttemptKey key);
  bool is_folder_in_use(AttemptKey key, const Host& host);
  void collect_checkpoint(const Trial& trial, WorkerState& state);
  void lose_checkpoint(const Trial& trial, const Checkpoint& checkpoint, const std::string& why);
  void forget_restore_point(const Trial& trial);
  void wake_those_waiting_for(const CheckpointId& id);
  void give_up(AttemptKey key, const Exit& cause);
  void abort_gang(const Trial& trial, StopAttempt::When when = StopAttempt::When::kNow);
  void finish(AttemptKey key, WorkerEnd end);
  void conclude(const Trial& trial, std::span<const AttemptKey> keys);
  void record_delay(const Trial& trial);
  [[nodiscard]] bool is_orphan(const HostId& host, const CheckpointId& id) const;
  [[nodiscard]] bool has_stragglers(const Trial& trial) const;
  void refresh(Host& host);
  [[nodiscard]] const Trial& trial(TrialId id) const { return recorder_->experiment().run(id); }

  Recorder* recorder_;
  Hosts* hosts_;
  Attempts* attempts_;
  OnEnded on_ended_;
  std::map<AttemptKey, WorkerState> workers_;                      // the workers of open attempts
  std::map<CheckpointId, std::set<TrialId>> awaiting_checkpoint_;  // trials that start once the checkpoint is collected
  std::map<TrialId, StopAttempt::When> aborted_gangs_;  // gangs in which a worker has failed or is losing its host
  std::set<TrialId> awaiting_stragglers_;  // gangs whose rank 0 has ended, until the wait for the rest is recorded
  std::set<TrialId> due_;                  // the trials that `tend` must look at
  bool made_progress_ = false;
};

}  // namespace trimtab
