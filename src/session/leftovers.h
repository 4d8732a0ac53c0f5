#pragma once
// The jobs and pods that a killed controller left on a cluster, and the folders left on hosts that were out of reach.
#include <span>
#include <string>
#include <vector>

#include "core/options.h"

namespace trimtab {

// The state of a leftover that is named after the host which holds it.
inline constexpr const char* kFolderOnHost = "folder";

struct Leftover {
  std::string executor;  // "slurm"
  std::string name;
  std::string state;     // in the platform's words
  std::string kept_for;  // why it stays; empty when it goes
};

struct LeftoverRules {
  bool force = false;  // also those whose trials could still be collected
  bool dry_run = false;
};

struct LeftoverReport {
  std::vector<Leftover> found;
  std::vector<std::string> problems;  // clusters that could not be asked, or refused
};

// Removes those made from this state folder, unless a controller holds it. It asks the experiment's executors, or where
// the folder holds no experiment, `otherwise`.
LeftoverReport remove_leftovers(const std::string& state_dir, std::span<const Component> otherwise,
                                LeftoverRules rules);

}  // namespace trimtab
