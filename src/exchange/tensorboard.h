#pragma once
#include <string>

#include "views/experiment_views.h"

namespace trimtab {

// Writes FOLDER/trial-ID/ for each trial: its reports that count as scalars, and its parameters for the HParams
// plugin. Writing again replaces those files and leaves all others alone.
void write_tensorboard(ExperimentViews& views, const std::string& folder);

}  // namespace trimtab
