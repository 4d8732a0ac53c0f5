#pragma once
#include <string>

#include "core/experiment.h"

namespace trimtab {

// The text of Ludwig's hyperopt_statistics.json: the entries of `results_file.header`, and `hyperopt_results` with the
// trials that have a result, best first.
std::string ludwig_statistics(const Experiment& experiment, const std::string& state_dir);

}  // namespace trimtab
