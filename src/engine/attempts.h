#pragma once
#include <map>
#include <optional>

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/recorder.h"
#include "engine/verdicts.h"

namespace trimtab {

// Starts attempts, and turns their records into events: each once and in order, however they arrive.
class Attempts {
 public:
  // All three must outlive this object.
  Attempts(Recorder& recorder, Verdicts& verdicts, const SchedulerTraits& scheduler)
      : recorder_(&recorder), verdicts_(&verdicts), scheduler_(&scheduler) {}

  void start(const Trial& trial, Placement placement);

  // Brings a newly connected agent and the journal into agreement, whichever of them has been away.
  void reconcile(const Welcome& welcome);

  // Returns the attempt's exit, if this record completed it.
  std::optional<Exit> receive(AttemptRecord record);

 private:
  void follow(const Trial& trial);
  void take(const Trial& trial, AttemptRecord& record);
  void take_report(const Trial& trial, const AttemptRecord& record, Report& report);

  Recorder* recorder_;
  Verdicts* verdicts_;
  const SchedulerTraits* scheduler_;
  std::map<AttemptKey, std::map<std::int64_t, AttemptRecord>> early_;  // records that overtook an earlier one
};

}  // namespace trimtab
