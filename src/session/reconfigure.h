#pragma once
// What a config, or a change to it, makes of an experiment.
#include <string>
#include <vector>

#include "config/load.h"
#include "engine/engine.h"

namespace trimtab {

struct Meaning;

Schemas all_schemas();

// Throws InputError when the searcher or scheduler cannot work on this sweep.
void check_algorithms(const Spec& spec);
// Throws InputError when a trial could never be placed.
void check_resources(const Spec& spec);

struct ConfigChoices {
  std::vector<std::string> overrides;  // from flags; new ones outrank earlier settings
  bool accept_changes = false;
  const Meaning* meaning = nullptr;  // from a pipeline, which keeps a state folder for each meaning
  std::string experiment_id;         // for a new experiment, if the caller has drawn one
};

// Has the engine take up the config. Returns what the user should be told about that. Throws InputError, with the
// differences, when it would change the meaning of existing results and that was not accepted.
std::vector<std::string> take_up_config(Engine& engine, const LoadedSpec& loaded, const std::string& state_dir,
                                        const ConfigChoices& choices);

// For `trimtab set`. Throws InputError, and then has changed nothing.
void take_up_settings(Engine& engine, const std::vector<std::string>& assignments);

// After a run: a line for each change to a real file that its trials read, which another host may have made unseen.
std::vector<std::string> changes_under_trials(const Experiment& experiment);

}  // namespace trimtab
