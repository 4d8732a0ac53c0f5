#pragma once
// Stages a step's code and inputs into its folder before its trials run, and its outputs into the cache afterwards.
#include "core/experiment.h"
#include "pipeline/recipe.h"
#include "pipeline/step_folder.h"
#include "store/meaning.h"

namespace trimtab {

// What a step is configured with once its files are in its folder.
struct StagedStep {
  Spec spec;  // its inputs lead to the copies
  Meaning meaning;
};

// Copies the code that was hashed, and the outputs of earlier steps, so that nothing the step does can reach the
// originals. The copies that running trials use stay as they are. Throws InputError when a file is no longer as hashed.
StagedStep stage_step(const Recipe& recipe, const StepFolder& folder, const Experiment& experiment,
                      Workspace& workspace);

// A line for each copy that a sweep's trials share and that one of them has written into.
std::vector<std::string> modified_copies(const Recipe& recipe, const StepFolder& folder);
// Removes the copies of the inputs. An output may link to them, so the outputs must be stored first.
void unstage_step(const StepFolder& folder);

// Whether the trial can supply the step's outputs. Only a trial that ran here, to its end, has any.
bool can_supply(const Trial& trial, const Spec& spec);
// The best trial that can supply the outputs; null if there is none.
const Trial* supplying_trial(const Experiment& experiment);

// Queues the supplying trial again, from its start, if its outputs went into the cache and are no longer there: `gc`
// takes them after a kill that came before their entry, or with the entry of a sweep that is steered later.
void repeat_if_outputs_are_lost(const StepFolder& folder, Workspace& workspace);

// Moves the trial's outputs into the cache, and only then adds the entry. The call can be repeated after a kill. Throws
// InputError for an output that cannot be stored.
Entry store_result(const Recipe& recipe, StepFolder& folder, const Experiment& experiment, const Trial& trial,
                   const Budget& reached, Workspace& workspace);

}  // namespace trimtab
