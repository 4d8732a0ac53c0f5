#pragma once
// NNI's ways to change an experiment, as steering requests. Each function throws InputError.
#include <string>
#include <string_view>

#include "session/requests.h"

namespace trimtab::server::nni {

// `field` is the v2 name: trialConcurrency, maxExperimentDuration, maxTrialNumber or searchSpace.
SteeringRequest update_request(const Spec& spec, std::string_view field, const Value& value);
// In a sweep of NNI's scripts the parameters may, as there, lie outside the space.
AddRequest customized_trial_request(const Experiment& experiment, const Value& parameters);
// `json` is a list of {parameter, value}. `source` names it in messages.
ImportRequest import_data_request(const Spec& spec, const std::string& source, std::string_view json);

// Has the request carried out, and returns the trials concerned. With `is_served`, a process of nnictl restarts a sweep
// that had ended. This function then waits for the restart, so that the next status is not stale.
std::vector<TrialId> steer(const std::string& state_dir, const SteeringRequest& request, bool is_served);

}  // namespace trimtab::server::nni
