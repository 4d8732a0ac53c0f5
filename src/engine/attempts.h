#pragma once
#include <map>
#include <optional>
#include <set>

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/attempt_exit.h"
#include "engine/recorder.h"
#include "engine/reports.h"
#include "engine/scheduler_client.h"

namespace trimtab {

// The checkpoint that a trial continues from, and the trial that saved it.
struct RestorePoint {
  TrialId owner = 0;
  const Checkpoint* checkpoint = nullptr;
};

// What the trial would continue from if it started now. The checkpoint is null for a fresh start, and for a clone whose
// donor's checkpoint was lost.
RestorePoint restore_point(const Experiment& experiment, const Trial& trial);
// The checkpoint that the trial's open attempt was started from; null once that is released.
const Checkpoint* checkpoint_being_restored(const Experiment& experiment, const Trial& trial);

// Starts attempts, and turns their records into events. Each record is taken once and in order, however they arrive.
class Attempts {
 public:
  // The three arguments must outlive this object.
  Attempts(Recorder& recorder, SchedulerClient& scheduler_client, const SchedulerTraits& scheduler)
      : recorder_(&recorder),
        scheduler_client_(&scheduler_client),
        scheduler_(&scheduler),
        reports_(recorder, scheduler_client, scheduler) {}

  Reports& reports() { return reports_; }
  void start(const Trial& trial, std::vector<Placement> by_rank);
  // Has the agent start this worker of an open attempt, unless it runs already, and send the records that are not
  // stored yet. `address` is that of rank 0's host, if the config gives one. `cpu_share` is from Hosts::cpu_share.
  void start_or_attach(AttemptKey key, const std::string& address, std::optional<double> cpu_share);
  [[nodiscard]] bool is_open(AttemptKey key) const;

  // Takes a record of an open attempt. `node` is the machine behind a job or pod, or empty. An Exit record is not
  // stored but returned, once all earlier records are taken; the caller then calls `conclude`.
  std::optional<AttemptRecord> receive(AttemptRecord record, const std::string& node);
  void forget_out_of_order_records(AttemptKey key) { out_of_order_.erase(key); }
  // Lets the peers continue that wait at a step which rank 0 has been allowed to pass.
  void release_peers();
  // Notes that this worker will pass no further report until its gang's last step is settled.
  void note_stop_acknowledged(AttemptKey key);
  // Ends the trial's open attempt, and moves the trial to the state that follows.
  void conclude(const Trial& trial, const AttemptExit& ended);

 private:
  // The report at which a peer waits for rank 0's verdict.
  struct Wait {
    std::int64_t index = 0;
    std::int64_t step = 0;
    bool has_objective = false;
  };

  // What is known of a halted gang while the step at which its workers stop is being settled.
  struct Stopping {
    std::optional<std::int64_t> waits_at;  // the latest step at which a worker waits
    std::set<std::int64_t> acknowledged_ranks;
  };

  void take_from_peer(const Trial& trial, AttemptRecord& record, const std::string& node);
  void note_halted_wait(const Trial& trial, std::int64_t step);
  void settle_last_step(const Trial& trial);
  void take(const Trial& trial, AttemptRecord& record, const std::string& node);

  Recorder* recorder_;
  SchedulerClient* scheduler_client_;
  const SchedulerTraits* scheduler_;
  Reports reports_;
  std::map<AttemptKey, std::map<std::int64_t, AttemptRecord>> out_of_order_;  // records that overtook an earlier one
  std::map<AttemptKey, Wait> waiting_peers_;
  std::map<TrialId, Stopping> stopping_;
  std::set<TrialId> rank_0_exited_;  // the gangs whose rank 0 has exited
};

}  // namespace trimtab
