#pragma once
// Checks a config, and applies it or a change to an experiment. Session::configure is defined here too.
#include <string>
#include <vector>

#include "config/load.h"
#include "engine/engine.h"

namespace trimtab {

// Every searcher, scheduler, executor and dialect that a config may name, for the loader.
Schemas all_schemas();

// Throws InputError when the searcher or scheduler cannot work on this sweep.
void check_algorithms(const Spec& spec);
// Throws InputError when a trial could never be placed.
void check_resources(const Spec& spec);

// Applies the KEY=VALUE pairs of `trimtab set`. If it throws InputError, it has changed nothing.
void change_settings(Engine& engine, const std::vector<std::string>& assignments);

// After a run: a line for each project file that changed after trials read it. Another host can make such a change
// without the run noticing.
std::vector<std::string> changes_under_trials(const Experiment& experiment);

}  // namespace trimtab
