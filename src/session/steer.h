#pragma once
#include <string>
#include <vector>

#include "config/load.h"
#include "core/experiment.h"
#include "core/value.h"
#include "engine/steering.h"
#include "exchange/trial_table.h"

namespace trimtab {

struct Steered {
  Value trials;  // the ids of those concerned
  bool is_running = false;
};

// Draws the parameters that `given` leaves out. Throws InputError when they do not fit the space.
Value add_by_hand_request(const Spec& spec, const Params& given);
// For retry_request: the checkpoints whose folders are gone.
std::vector<CheckpointId> missing_checkpoints(const Experiment& experiment, const std::string& state_dir);
// For import_request.
PastTrial past_trial(ImportedTrial imported);
std::vector<PastTrial> past_trials(std::vector<ImportedTrial> imported);

// Stores a sweep that has never run, so that it can be steered. Does nothing if another process came first.
void create_experiment(const std::string& state_dir, const LoadedSpec& loaded, const std::string& experiment_id = "");

// Has a request from requests.h carried out and stored: by the experiment's controller, or else by this process.
// A request to stop returns once the trials have ended.
Steered steer_experiment(const std::string& state_dir, const Value& request);

// Ends and collects the trials that outlived their controller, wherever they run. The caller holds the state folder.
void end_all_trials(const std::string& state_dir);

}  // namespace trimtab
