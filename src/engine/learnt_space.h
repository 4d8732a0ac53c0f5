#pragma once
// The space that follows from what trials have declared, and where each trial lies in it.
#include "core/events.h"
#include "core/trial.h"

namespace trimtab {

// Whether the run's declarations count: it has made some, and did so since the function last changed.
bool shows_space(const Trial& run, const Configuration& configuration);

// The smallest space that holds all ranges of these runs, in the order in which they were first asked for. A parameter
// that some runs did not ask for gets the condition that best explains that. It is active wherever it was asked for.
Space learn_space(const RunList& runs);

// Whether the space holds all of the run's ranges, and each parameter that the run asked for is active at its values.
bool covers(const Space& space, const Trial& run);
// Whether the run has come to its end without asking for a parameter that is active at its values.
bool leaves_out_active(const Space& space, const Trial& run);

// The point that the searcher takes the trial for. Where a range depends on earlier values, that is the same position
// in the whole range, so that every point of the space can be run. A parameter that the trial did not ask for has the
// value that was offered.
Params searched_params(const Trial& trial, const Configuration& configuration);

}  // namespace trimtab
