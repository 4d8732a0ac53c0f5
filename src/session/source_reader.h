#pragma once
// Finds and reads one source of `learn_from`: an experiment, or a file that `import` reads. Failures throw InputError.
#include <string>
#include <vector>

#include "core/earlier_sweep.h"
#include "core/spec.h"

namespace trimtab {

// All finished trials of a source, with their results as losses.
struct SourceResults {
  struct Trial {
    Params params;
    std::vector<double> losses;  // one for each of `objectives`; empty for a trial that failed
    std::int64_t runs = 1;
    bool was_stopped = false;
  };

  std::vector<Objective> objectives;
  bool is_goal_assumed = false;  // the source does not say which way is better, so the sweep's own goal is taken
  std::vector<Trial> trials;
  CurveLesson curves;
};

// The state folder that an entry's path stands for: by itself, as an experiment's name, or as its config or project.
// Empty if the path is for `read_file_source`. Relative paths start at `folder`.
std::string experiment_named(const std::string& path, const std::string& folder);

// `entry` is the source's entry of `learn_from`, and `spec` is the sweep that learns.
SourceResults read_experiment_source(const std::string& state_dir, const Value& entry, const Spec& spec);
SourceResults read_file_source(const std::string& folder, const Value& entry, const Spec& spec);

}  // namespace trimtab
