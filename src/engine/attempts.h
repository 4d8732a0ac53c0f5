#pragma once
#include <map>
#include <optional>
#include <set>

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/gang.h"
#include "engine/recorder.h"
#include "engine/reports.h"
#include "engine/verdicts.h"

namespace trimtab {

struct RestorePoint {
  TrialId owner = 0;
  const Checkpoint* checkpoint = nullptr;
};

// What a trial that starts now continues from. No checkpoint: a fresh start, or a clone whose origin was lost.
RestorePoint restore_point(const Experiment& experiment, const Trial& trial);
// The one that its open attempt was started from, while that is held.
const Checkpoint* checkpoint_being_restored(const Experiment& experiment, const Trial& trial);

// Starts attempts, and turns their records into events: each once and in order, however they arrive.
class Attempts {
 public:
  // All three must outlive this object.
  Attempts(Recorder& recorder, Verdicts& verdicts, const SchedulerTraits& scheduler)
      : recorder_(&recorder), verdicts_(&verdicts), scheduler_(&scheduler), reports_(recorder, verdicts, scheduler) {}

  Reports& reports() { return reports_; }
  void start(const Trial& trial, std::vector<Placement> by_rank);
  // Has the agent run this worker of an open attempt, if it does not yet, and send the records that are not stored.
  // `address` is that of rank 0's host, if the config gives one. `cpu_share` is as Hosts gives it.
  void follow(AttemptKey key, const std::string& address, std::optional<double> cpu_share);
  [[nodiscard]] bool is_open(AttemptKey key) const;

  // For an open attempt, which runs on `node` if that is of interest. Returns its Exit record once all earlier ones
  // are taken, and leaves that to `conclude`.
  std::optional<AttemptRecord> receive(AttemptRecord record, const std::string& node);
  void forget_early_records(AttemptKey key) { early_.erase(key); }
  // Lets those workers go on that wait at a step which rank 0 has been allowed to pass.
  void release_peers();
  // This worker of an open attempt will pass no further report before its gang's last step is settled.
  void note_holding(AttemptKey key);
  void conclude(const Trial& trial, const Ending& ending);

 private:
  struct Wait {
    std::int64_t index = 0;
    std::int64_t step = 0;
    bool has_objective = false;
  };

  // What is known of a gang that is to stop, towards its last step.
  struct Stopping {
    std::optional<std::int64_t> waits_at;  // the latest step at which a worker waits
    std::set<std::int64_t> holding_ranks;
  };

  void take_from_peer(const Trial& trial, AttemptRecord& record, const std::string& node);
  void note_halted_wait(const Trial& trial, std::int64_t step);
  void settle_last_step(const Trial& trial);
  void take(const Trial& trial, AttemptRecord& record, const std::string& node);

  Recorder* recorder_;
  Verdicts* verdicts_;
  const SchedulerTraits* scheduler_;
  Reports reports_;
  std::map<AttemptKey, std::map<std::int64_t, AttemptRecord>> early_;  // records that overtook an earlier one
  std::map<AttemptKey, Wait> waiting_peers_;
  std::map<TrialId, Stopping> stopping_;
  std::set<TrialId> silent_leaders_;  // gangs whose rank 0 has exited
};

}  // namespace trimtab
