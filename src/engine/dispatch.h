#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "engine/attempts.h"
#include "engine/gang.h"
#include "engine/hosts.h"

namespace trimtab {

// Sees attempts through on their hosts, whatever becomes of those. An attempt ends only when its checkpoints and files
// are in the state folder or known to be lost, and when its platform has had its say. Reports wait for neither.
// That holds for each worker of a gang, and one's bad end has the others stopped.
class Dispatch {
 public:
  using OnEnded = std::function<void(const Trial&, const Exit&)>;

  // The first three must outlive this object.
  Dispatch(Recorder& recorder, Hosts& hosts, Attempts& attempts, OnEnded on_ended)
      : recorder_(&recorder), hosts_(&hosts), attempts_(&attempts), on_ended_(std::move(on_ended)) {}

  void start(const Trial& trial, std::vector<Placement> by_rank);
  void receive(const HostId& id, HostNews news);
  // Gives up the attempts on hosts that have been out of reach for too long.
  void pass_time();
  // Does what has become possible for the trials that have changed. Returns whether that changed more.
  bool tend(const std::set<TrialId>& changed);

  // Then it must not be released.
  [[nodiscard]] bool is_collecting(TrialId trial, const CheckpointId& id) const;
  // Has those checkpoints on a host's disk deleted that a crash kept from being stored, or from being deleted.
  void drop_strays(const HostId& host, std::span<const CheckpointId> on_disk);

 private:
  enum class Answer : std::uint8_t { kNotAsked, kAwaited, kGiven };

  // What is under way for a worker. A new connection starts afresh, but for the verdict and the end.
  struct PendingRequests {
    std::optional<Exit> verdict;
    std::optional<WorkerEnd> exit;  // as its agent told
    std::optional<WorkerEnd> end;   // as it counts; nothing more is awaited of it
    CheckpointId collecting;
    Answer files = Answer::kNotAsked;
    Answer confirmation = Answer::kNotAsked;
    std::string files_failure;
    std::optional<std::string> withheld;  // its start has not been ordered; why, unless a host's state says so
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
  std::map<AttemptKey, PendingRequests> errands_;  // for the workers of open attempts
  std::map<CheckpointId, std::set<TrialId>> withheld_for_;
  std::map<TrialId, StopAttempt::When> broken_;  // gangs of which a worker is doomed, or has come to a bad end
  std::set<TrialId> outlived_;                   // gangs whose rank 0 has ended, until their reasons say so
  std::set<TrialId> due_;
  bool has_concluded_ = false;
};

}  // namespace trimtab
