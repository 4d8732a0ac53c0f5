#pragma once
#include "core/experiment.h"

namespace trimtab {

// Checks the settings that python/trimtab/study.py gathers. `space` is in the native form. Throws InputError.
Spec study_spec(const Value& space, const Value& settings);

// The configuration with which a study begins or continues the stored experiment, which may be empty. Throws InputError
// if that experiment is a sweep of `trimtab run`, or if its results would come to mean something else.
Configuration study_configuration(Spec spec, const Experiment& stored);

}  // namespace trimtab
