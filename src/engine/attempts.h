#pragma once
#include <map>
#include <optional>

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/recorder.h"
#include "engine/verdicts.h"

namespace trimtab {

struct RestorePoint {
  TrialId owner = 0;
  const Checkpoint* checkpoint = nullptr;
};

// What a trial that starts now continues from. No checkpoint: a fresh start, or a clone whose origin was lost.
RestorePoint restore_point(const Experiment& experiment, const Trial& trial);

// Starts attempts, and turns their records into events: each once and in order, however they arrive.
class Attempts {
 public:
  // All three must outlive this object.
  Attempts(Recorder& recorder, Verdicts& verdicts, const SchedulerTraits& scheduler)
      : recorder_(&recorder), verdicts_(&verdicts), scheduler_(&scheduler) {}

  void start(const Trial& trial, Placement placement);
  // Has the agent run the open attempt, if it does not yet, and send the records that are not stored.
  void follow(const Trial& trial);
  [[nodiscard]] bool is_open(AttemptKey key) const;

  // For an open attempt, which runs on `node` if that is of interest. Returns its Exit record once all earlier ones
  // are taken, and leaves that to `conclude`.
  std::optional<AttemptRecord> receive(AttemptRecord record, const std::string& node);
  void forget_early_records(AttemptKey key) { early_.erase(key); }
  void conclude(const Trial& trial, const Exit& exit, Millis time);

 private:
  void take(const Trial& trial, AttemptRecord& record, const std::string& node);
  void take_report(const Trial& trial, const AttemptRecord& record, Report& report);

  Recorder* recorder_;
  Verdicts* verdicts_;
  const SchedulerTraits* scheduler_;
  std::map<AttemptKey, std::map<std::int64_t, AttemptRecord>> early_;  // records that overtook an earlier one
};

}  // namespace trimtab
