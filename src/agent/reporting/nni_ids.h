#pragma once
// The ids that NNI's trial protocol and REST API call for. Scripts name their output files by them, so a trial's
// differs between experiments, as its number does not.
#include <string>
#include <string_view>

#include "core/ids.h"

namespace trimtab {

// Eight lower-case letters and digits.
std::string nni_experiment_id(std::string_view experiment_id);
// Five letters and digits, different for each trial of an experiment. Takes either form of the experiment's id.
std::string nni_trial_id(std::string_view experiment_id, TrialId trial);

}  // namespace trimtab
