#pragma once
#include "core/events.h"
#include "engine/attempt_exit.h"

namespace trimtab {

// The two events that end an attempt: how the attempt ended, and the trial's next state.
struct Outcome {
  AttemptEnd attempt;
  StateChanged trial;
};

// Why a trial that ended without an error fails all the same, by lacking an objective. Empty if it has them all.
std::string missing_objective(const Trial& trial, const Spec& spec);

// What the end of its open attempt means for a trial.
Outcome outcome_of(const Trial& trial, const AttemptExit& ended, const Spec& spec);

// Why the run ends, if the trial has been placed too often in this run without ever starting.
std::optional<std::string> reason_to_end_run(const Trial& trial, Millis run_began);

}  // namespace trimtab
