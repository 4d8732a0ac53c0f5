#pragma once
// Adds users' own searchers and schedulers, written in Python, to the built-in ones.
#include <memory>
#include <string>

#include "core/experiment.h"
#include "engine/advisor.h"

namespace trimtab {

// The schemas of the built-in algorithms, and the one for a class in Python.
std::span<const ComponentSchema> all_searcher_schemas();
std::span<const ComponentSchema> all_scheduler_schemas();

// Both throw InputError when the algorithm cannot work on this sweep. They start no process.
void try_searcher(const Spec& spec);
void try_scheduler(const Spec& spec);

// Both make a built-in advisor or one in Python, whose process starts with the first question.
std::unique_ptr<Advisor> search_advisor_for(const Experiment& experiment, const std::string& state_dir);
// Returns null when the sweep has no scheduler.
std::unique_ptr<Advisor> schedule_advisor_for(const Experiment& experiment, const std::string& state_dir);

}  // namespace trimtab
