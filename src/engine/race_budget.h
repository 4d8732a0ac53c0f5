#pragma once
// Divides the limits of a sweep with `repeat: {NAME: auto}` between the search and the race.
#include <optional>
#include <string>

#include "engine/recorder.h"

namespace trimtab {

// Why the search must end now to leave room for the race; nullopt while it may go on.
std::optional<std::string> reason_to_begin_race(const Recorder& recorder);

// How many runs a race gets that begins now. `is_content` says that the search has met its target or lost its patience,
// so that the limits need not be used up.
std::int64_t runs_for_race(const Recorder& recorder, bool is_content);

// About how many more runs the limits on trials and runs will let the sweep add. Nullopt if it has neither.
std::optional<std::int64_t> runs_to_come(const Experiment& experiment);

// Whether `limits.time` leaves room only to measure a winner.
bool is_time_short(const Recorder& recorder);

}  // namespace trimtab
