#pragma once
#include <string>

#include "core/experiment.h"
#include "core/own_entries.h"

namespace trimtab {

// A journal is behind its folder when an older copy was put back, or its tail was lost. This moves the files of
// attempts that the journal does not know into a new folder within the state folder, so that no new trial of the same
// number inherits them. Returns that folder, or "" if there were none. The caller holds the state folder's lock.
std::string set_unknown_attempts_aside(const std::string& state_dir, const Experiment& experiment);
// The same for an agent and its home.
std::string set_unknown_attempts_aside(const std::string& home, const KnownAttempts& known);

// Moves the checkpoints that the next run would delete as strays into `aside`.
void set_unlisted_checkpoints_aside(const std::string& state_dir, const Experiment& experiment,
                                    const std::string& aside);

}  // namespace trimtab
