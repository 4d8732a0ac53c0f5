#pragma once
// The paths within an agent's home folder. On the local machine, the home is the experiment's state folder.
#include <string>

#include "core/ids.h"

namespace trimtab::layout {

inline std::string trial_dir(const std::string& home, TrialId trial) { return home + "/trials/" + id_in_names(trial); }
inline std::string output_dir(const std::string& trial_dir, const std::string& name) {
  return trial_dir + "/outputs/" + name;
}
// These two hold what a trial wrote in its working folder, and what it wrote N folders above that (under "N/").
inline std::string written_files(const std::string& trial_dir) { return trial_dir + "/files"; }
inline std::string written_above(const std::string& trial_dir) { return trial_dir + "/files-above"; }
inline std::string work_dir(const std::string& home) { return home + "/work"; }
// The working folder exists while the trial runs. Its view_root stands for "/", so the trial starts in the project's
// path below view_root.
inline std::string working_folder(const std::string& home, TrialId trial) {
  return work_dir(home) + "/" + id_in_names(trial);
}
inline std::string view_root(const std::string& working_folder) { return working_folder + "/root"; }
inline std::string log_file(const std::string& home, AttemptKey key) { return home + "/logs/" + key.text() + ".log"; }
inline std::string checkpoints_dir(const std::string& home) { return home + "/checkpoints"; }
inline std::string checkpoint_dir(const std::string& home, const CheckpointId& id) {
  return checkpoints_dir(home) + "/" + id;
}

}  // namespace trimtab::layout
