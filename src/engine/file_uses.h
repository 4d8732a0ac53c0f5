#pragma once
// What follows when trials are seen to use the project's files.
#include <string>

#include "engine/recorder.h"

namespace trimtab {

// Records what is new in `use`. After a write to something that trials read in place, all running trials start over.
void take_file_use(Recorder& recorder, const Trial& trial, FileUse use, bool from_rank_0);

// Whether a trial that has to start over is still running, and so may still be writing to the project.
bool has_restarting_trials(const Recorder& recorder);

// Why the run cannot go on, once trials have read more than one version of a file of the project.
std::string mixed_files_error(const Experiment& experiment);

}  // namespace trimtab
