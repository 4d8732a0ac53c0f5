#pragma once
// The flags that choose a sweep's sources: --learn-from, --retune and --fresh.
#include "cli/arguments.h"
#include "config/load.h"
#include "session/sources.h"

namespace trimtab {

// A flag's relative path starts at the working directory, and a name is looked up beside the config as well.
SourceRequest source_request(const Arguments& arguments, const LoadedSpec& loaded);

// Throws InputError if a pipeline is asked to learn from sources.
void refuse_sources_for_pipeline(const Arguments& arguments, bool is_pipeline);

}  // namespace trimtab
