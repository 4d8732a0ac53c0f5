#pragma once

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/recorder.h"
#include "engine/scheduler_client.h"

namespace trimtab {

// Gives each report its step, records the report, and has the scheduler judge the steps that are over.
class Reports {
 public:
  // The three arguments must outlive this object.
  Reports(Recorder& recorder, SchedulerClient& scheduler_client, const SchedulerTraits& scheduler)
      : recorder_(&recorder), scheduler_client_(&scheduler_client), scheduler_(&scheduler) {}

  // Takes a report that is the record `index` of the trial's latest attempt. Returns the report's step.
  std::int64_t take(const Trial& trial, Report report, Millis time, std::int64_t index);
  // Call when the trial has ended. A step whose reports were provisional is then over too.
  void close_last_step(const Trial& trial);

  // Sets Objective::starts_over if the steps of this ended trial started over.
  void note_passes(const Trial& trial);

 private:
  void close_step_before(const Trial& trial, const Reported& next, Millis time);
  void stop_within_first_pass(const Trial& trial);
  void note_final_step(const Trial& trial, const Reported& next, Millis time);
  [[nodiscard]] const Objective& objective() const { return recorder_->spec().objectives.front(); }

  Recorder* recorder_;
  SchedulerClient* scheduler_client_;
  const SchedulerTraits* scheduler_;
};

}  // namespace trimtab
