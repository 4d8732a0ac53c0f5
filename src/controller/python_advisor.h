#pragma once
// Users' own searchers and schedulers, written in Python.
#include <memory>
#include <string>

#include "core/experiment.h"
#include "engine/advisor.h"

namespace trimtab {

// Those that the engine knows, and the user's own.
std::span<const ComponentSchema> all_searcher_schemas();
std::span<const ComponentSchema> all_scheduler_schemas();

// Both throw InputError when the algorithm cannot work on this sweep. They start no process.
void try_searcher(const Spec& spec);
void try_scheduler(const Spec& spec);

// Of either kind. A process is started by the first question, on the advisor's own thread.
std::unique_ptr<Advisor> search_advisor_for(const Experiment& experiment, const std::string& state_dir);
// Null when the sweep has no scheduler.
std::unique_ptr<Advisor> schedule_advisor_for(const Experiment& experiment, const std::string& state_dir);

}  // namespace trimtab
