#pragma once
// What a run of a Ludwig sweep needs besides its trials. It applies to a converted file too.
#include <string>
#include <vector>

#include "core/spec.h"

namespace trimtab::dialects::ludwig {

bool is_ludwig_sweep(const Spec& spec);

// Has Ludwig check the paths, the metric and the data, in the trials' Python, and preprocess the data if all trials run
// here. `sdk_folder` holds the Python SDK. Returns warnings, and throws InputError with what is wrong.
std::vector<std::string> check_with_ludwig(const Spec& spec, const std::string& folder, const std::string& state_dir,
                                           const std::string& sdk_folder);

// Removes this machine's copy of the preprocessed data.
void remove_preprocessed_data(const std::string& state_dir);

}  // namespace trimtab::dialects::ludwig
