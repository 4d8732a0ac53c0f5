#pragma once
#include "core/agent_messages.h"
#include "core/events.h"
#include "engine/gang.h"

namespace trimtab {

struct Outcome {
  AttemptEnd attempt;
  StateChanged trial;
};

// What the end of its open attempt means for a trial.
Outcome outcome_of(const Trial& trial, const Ending& ending, const Spec& spec);

}  // namespace trimtab
