#pragma once
// The jobs and pods that a killed controller left on a cluster, and the folders left on hosts that were out of reach.
#include <span>
#include <string>
#include <vector>

#include "core/options.h"

namespace trimtab {

// A job, a pod, or the experiment's folder on a standing host.
struct Leftover {
  std::string executor;  // "slurm"
  std::string name;      // for a folder, its host's
  std::string state;     // in the platform's words
  std::string kept_for;  // why the leftover is kept; empty when it is removed
  bool is_folder = false;
};

// The flags of `trimtab gc`.
struct LeftoverRules {
  bool force = false;  // also remove leftovers whose trials could still be collected
  bool dry_run = false;
};

struct LeftoverReport {
  std::vector<Leftover> found;
  std::vector<std::string> problems;  // clusters that could not be asked, or refused
};

// Removes the leftovers of this state folder, unless a controller holds the folder. It asks the experiment's executors,
// or the `fallback` executors where the folder holds no experiment.
LeftoverReport remove_leftovers(const std::string& state_dir, std::span<const Component> fallback, LeftoverRules rules);

}  // namespace trimtab
