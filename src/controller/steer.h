#pragma once
#include <string>

#include "config/load.h"
#include "core/value.h"

namespace trimtab {

struct Steered {
  Value trials;  // the ids of those concerned
  bool is_running = false;
};

// Stores a sweep that has never run, so that it can be steered. Does nothing if another process came first.
void create_experiment(const std::string& state_dir, const LoadedSpec& loaded);

// Has a request from requests.h carried out and stored: by the experiment's controller, or else by this process.
// A request to stop returns once the trials have ended.
Steered steer_experiment(const std::string& state_dir, const Value& request);

// Ends and collects the trials that outlived their controller, wherever they run. The caller holds the state folder.
void end_all_trials(const std::string& state_dir);

}  // namespace trimtab
