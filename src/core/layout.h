#pragma once
// Where things lie in an agent's home. On the local machine that is the experiment's state folder.
#include <string>

#include "core/ids.h"

namespace trimtab::layout {

inline std::string trial_dir(const std::string& home, TrialId trial) {
  return home + "/trials/" + std::to_string(trial);
}
inline std::string output_dir(const std::string& trial_dir, const std::string& name) {
  return trial_dir + "/outputs/" + name;
}
inline std::string log_file(const std::string& home, AttemptKey key) { return home + "/logs/" + key.text() + ".log"; }
inline std::string checkpoints_dir(const std::string& home) { return home + "/checkpoints"; }
inline std::string checkpoint_dir(const std::string& home, const CheckpointId& id) {
  return checkpoints_dir(home) + "/" + id;
}

}  // namespace trimtab::layout
