#pragma once
// The one rule for attempts that end through no fault of their trial: the trial is queued again, and spends no retry.
// reason_to_fail and reason_to_end_run keep that from going on for ever.
#include <optional>
#include <string>

#include "core/agent_messages.h"
#include "core/trial.h"

namespace trimtab {

// Why an attempt was cut off, so that its trial is queued again.
struct Requeue {
  AttemptOutcome outcome;
  std::string reason;
};

// Nullopt for an exit that the trial itself caused.
std::optional<Requeue> requeue_for(const Exit& exit);

// Why the trial fails instead of being queued again: it has been cut off too often without getting further, and so may
// itself be what takes its host down.
std::optional<std::string> reason_to_fail(const Trial& trial, const Requeue& requeue, Millis now);

// Why the run ends, if the trial has been placed too often in this run without ever starting.
std::optional<std::string> reason_to_end_run(const Trial& trial, Millis run_began);

}  // namespace trimtab
