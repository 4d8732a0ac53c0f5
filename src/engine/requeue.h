#pragma once
// The one rule for attempts that end through no fault of their trial: it is queued again, and spends nothing. These two
// bounds keep that from going on for ever.
#include <optional>
#include <string>

#include "core/agent_messages.h"
#include "core/trial.h"

namespace trimtab {

struct Requeue {
  std::string outcome;  // as in AttemptEnd
  std::string reason;
};

// Nullopt for an end that is the trial's own.
std::optional<Requeue> requeue_for(const Exit& exit);

// Why the trial fails, if its open attempt is now cut off as well: it has run too often without getting further, and so
// may itself be what takes its host down.
std::optional<std::string> reason_to_fail(const Trial& trial, const Requeue& requeue, Millis now);

// Why the run ends, if the trial has been placed too often since it began without ever starting.
std::optional<std::string> reason_to_end_run(const Trial& trial, Millis run_began);

}  // namespace trimtab
