#pragma once
// Steering an experiment from outside, whether or not a controller runs it.
#include <string>
#include <vector>

#include "exchange/trial_table.h"
#include "session/requests.h"

namespace trimtab {

// Draws the parameters that `given` leaves out. Throws InputError when the given ones do not fit the space.
AddRequest add_by_hand_request(const Spec& spec, const Params& given);
// The checkpoints whose folders are gone, for a RetryRequest.
std::vector<CheckpointId> missing_checkpoints(const Experiment& experiment, const std::string& state_dir);
PastTrial past_trial(ImportedTrial imported);
// "trial 3" or "trials 3, 4".
std::string name_trials(const std::vector<TrialId>& ids);

// Stores a sweep that has never run, so that it can be steered. Does nothing if another process came first.
void create_experiment(const std::string& state_dir, const LoadedSpec& loaded, const std::string& experiment_id = "");

// Has the request carried out and stored: by the experiment's controller, or else by this process. For a StopRequest
// it returns once the trials have ended.
SteeringResult steer_experiment(const std::string& state_dir, const SteeringRequest& request);

// Ends and collects the trials that outlived their controller, wherever they run.
void end_all_trials(const std::string& state_dir, const StateFolderLock& hold);

}  // namespace trimtab
