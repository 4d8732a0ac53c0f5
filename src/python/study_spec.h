#pragma once
#include "core/experiment.h"

namespace trimtab {

// Checks the settings that python/trimtab/study.py gathers. `space` is in the native form. Throws InputError.
Spec study_spec(const Value& space, const Value& settings);

// How a study with this spec begins or continues the stored experiment, which may be empty. Throws InputError if
// that is a sweep's, or if its results would come to mean something else.
Configuration study_configuration(Spec spec, const Experiment& stored);

}  // namespace trimtab
