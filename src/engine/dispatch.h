#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "engine/attempts.h"
#include "engine/hosts.h"

namespace trimtab {

// Sees attempts through on their hosts, whatever becomes of those. An attempt ends only when its checkpoints and files
// are in the state folder or known to be lost, and when its platform has had its say. Reports wait for neither.
class Dispatch {
 public:
  using OnEnded = std::function<void(const Trial&, const Exit&)>;

  // The first three must outlive this object.
  Dispatch(Recorder& recorder, Hosts& hosts, Attempts& attempts, OnEnded on_ended)
      : recorder_(&recorder), hosts_(&hosts), attempts_(&attempts), on_ended_(std::move(on_ended)) {}

  void start(const Trial& trial, Placement placement);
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

  // What is under way for an open attempt. A new connection starts afresh, but for the verdict.
  struct Errands {
    std::optional<Exit> verdict;
    std::optional<AttemptRecord> exit;
    CheckpointId collecting;
    Answer files = Answer::kNotAsked;
    Answer confirmation = Answer::kNotAsked;
    std::string files_failure;
    bool withheld = false;  // its start waits for a checkpoint that another host has
  };

  void on(Host& host, Welcome& welcome);
  void on(Host& host, HostFacts& facts);
  void on(Host& host, AttemptRecord& record);
  void on(Host& host, Parted& parted);
  void on(Host& host, Unreachable& unreachable);
  void on(Host& host, Pending& pending);
  void on(Host& host, Confirmed& confirmed);
  void on(Host& host, Doomed& doomed);
  void on(Host& host, Gone& gone);
  void on(Host& host, CheckpointCollected& collected);
  void on(Host& host, FilesCollected& collected);

  void follow(const Trial& trial);
  void advance(const Trial& trial);
  void collect_checkpoint(const Trial& trial, Errands& errands);
  void lose_checkpoint(const Trial& trial, const Checkpoint& checkpoint, const std::string& why);
  void give_up(const Trial& trial, const Exit& cause);
  void conclude(const Trial& trial, Exit exit, Millis time);
  void explain(const Trial& trial, const std::string& delay);
  void review(Host& host);
  [[nodiscard]] const Trial& trial(TrialId id) const { return recorder_->experiment().trial(id); }

  Recorder* recorder_;
  Hosts* hosts_;
  Attempts* attempts_;
  OnEnded on_ended_;
  std::map<TrialId, Errands> errands_;  // for every open attempt that has been started or followed in this run
  std::multimap<CheckpointId, TrialId> withheld_for_;
  std::set<TrialId> due_;
  bool has_concluded_ = false;
};

}  // namespace trimtab
