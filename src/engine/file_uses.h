#pragma once
// What follows when trials are seen to use the project's files.
#include <string>

#include "engine/recorder.h"

namespace trimtab {

// Records what is new in `use`. After a write to something that trials read in place, all running trials start over.
void take_file_use(Recorder& recorder, const Trial& trial, FileUse use, bool from_rank_0);

// Whether a trial that is to start over has yet to end, and so may still be writing.
bool awaits_exposed_trials(const Recorder& recorder);

// Why the run cannot go on, for an experiment whose project files are mixed.
std::string objection_to_mixed_files(const Experiment& experiment);

}  // namespace trimtab
