#pragma once
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/recipe.h"

namespace trimtab {

// The flags of one run of a pipeline.
struct RunOptions {
  std::set<std::string> steps;   // the steps to run, with those that they need; empty for all steps
  std::set<std::string> forced;  // steps that run whatever the cache holds
  bool fresh = false;            // all steps are forced, and none continues where it was interrupted
  bool accept_changes = false;   // the user's inputs are judged by their content alone

  [[nodiscard]] bool forces(const std::string& step) const { return fresh || forced.contains(step); }
};

// The indices of the steps to take, in order. Throws InputError for a name that is no step's, and for a forced step
// that is not among them.
std::vector<std::size_t> select_steps(const Pipeline& pipeline, const RunOptions& options);

// Whether a step is reused or run, why, and where it starts from.
struct StepDecision {
  // kDepends means that the outcome is not known until an earlier step has run.
  enum class Action : std::uint8_t { kReuse, kRun, kDepends };
  enum class Start : std::uint8_t {
    kAnew,
    kContinue,  // goes on with the experiment in `folder`
    kExtend,    // takes the sweep of `entry` further
    kCatchUp,   // keeps the settings in `folder`, but goes on from the longer sweep of `entry`
  };

  Action action = Action::kRun;
  std::vector<std::string> reasons;
  Recipe recipe;
  std::optional<Entry> entry;  // to reuse or extend, or else the nearest earlier run

  Start start = Start::kAnew;
  std::string folder;  // the state folder to run in
  bool forced = false;
};

std::string_view name_of(StepDecision::Action action);

// Decides for both `plan` and `run`, and changes nothing. `earlier` lacks the steps that are yet to
// run. Throws InputError as make_recipe does.
StepDecision decide_step(const Step& step, const Results& earlier, const RunOptions& options, Workspace& workspace);

// One row of `trimtab plan`.
struct PlannedStep {
  const Step* step;
  StepDecision decision;
};

// What a run would do now.
std::vector<PlannedStep> plan_pipeline(const RunOptions& options, Workspace& workspace);

}  // namespace trimtab
