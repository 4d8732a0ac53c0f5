#pragma once
// NNI's ways to change an experiment, as steering requests in their JSON form, which `steer` takes. Each function
// throws InputError.
#include <string>
#include <string_view>

#include "core/experiment.h"

namespace trimtab::server::nni {

// `field` is the v2 name: trialConcurrency, maxExperimentDuration, maxTrialNumber or searchSpace.
Value update_request(const Spec& spec, std::string_view field, const Value& value);
// In a sweep of NNI's scripts the parameters may, as there, lie outside the space.
Value customized_trial_request(const Experiment& experiment, const Value& parameters);
Value cancel_request(std::vector<TrialId> ids);
// `json` is a list of {parameter, value}. `source` names it in messages.
Value import_data_request(const Spec& spec, const std::string& source, std::string_view json);

// Has the request carried out, and returns the list of the trials concerned. With `is_served`, a process of nnictl
// restarts a sweep that had ended. This function then waits for the restart, so that the next status is not stale.
Value steer(const std::string& state_dir, const Value& request, bool is_served);

}  // namespace trimtab::server::nni
