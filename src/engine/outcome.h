#pragma once
#include "core/agent_messages.h"
#include "core/events.h"
#include "engine/gang.h"

namespace trimtab {

struct Outcome {
  AttemptEnd attempt;
  StateChanged trial;
};

// Why a trial that has come to its own end fails for want of an objective; empty if it has them all.
std::string missing_objective(const Trial& trial, const Spec& spec);

// What the end of its open attempt means for a trial.
Outcome outcome_of(const Trial& trial, const Ending& ending, const Spec& spec);

}  // namespace trimtab
