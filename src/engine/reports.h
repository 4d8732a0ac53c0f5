#pragma once
#include <optional>

#include "core/agent_messages.h"
#include "engine/advisor.h"
#include "engine/recorder.h"
#include "engine/verdicts.h"

namespace trimtab {

// Gives each report its step, stores it, and brings the steps that are over before the scheduler.
class Reports {
 public:
  // All three must outlive this object.
  Reports(Recorder& recorder, Verdicts& verdicts, const SchedulerTraits& scheduler)
      : recorder_(&recorder), verdicts_(&verdicts), scheduler_(&scheduler) {}

  // From the trial's latest attempt, as its record `index`. Returns the step.
  std::int64_t take(const Trial& trial, Report report, Millis time, std::int64_t index);
  // The trial has come to its end, and with it a step that was open.
  void close_last_step(const Trial& trial);

  // Notes whether the steps of a trial that has ended started over.
  void note_passes(const Trial& trial);

 private:
  void close_step_before(const Trial& trial, const Reported& next, Millis time);
  void stop_within_first_pass(const Trial& trial);
  void note_final_step(const Trial& trial, const Reported& next, Millis time);
  [[nodiscard]] const Objective& objective() const { return recorder_->spec().objectives.front(); }

  Recorder* recorder_;
  Verdicts* verdicts_;
  const SchedulerTraits* scheduler_;
};

}  // namespace trimtab
