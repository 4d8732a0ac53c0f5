#pragma once
// Which entries of a state folder trimtab made. A user's may have the same kind of name, as `trials/2024` has, so
// trimtab leaves a mark for each attempt and checkpoint before it makes their files. Everything in a home without a
// folder of marks, such as one on another host, is trimtab's.
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/ids.h"

namespace trimtab {

// The home's folder of marks, which are empty files.
inline constexpr const char* kMarksFolder = ".trimtab-marks";

// Whether trimtab made the entry `name` of the home's subfolder `folder`, such as "logs".
bool made_entry(const std::string& home, std::string_view folder, const std::string& name);
bool made_trial_dir(const std::string& home, TrialId trial);

// Whether something that trimtab did not make is in the checkpoint's place.
bool is_checkpoint_foreign(const std::string& home, const CheckpointId& id);
void mark_checkpoint(const std::string& home, const CheckpointId& id);
// Call once the checkpoint has left its place.
void unmark_checkpoint(const std::string& home, const CheckpointId& id);

// Gives marks to a state folder that has none, as one of format 1, by what its journal and its files show. The caller
// holds the folder's lock.
void add_missing_marks(const std::string& state_dir);

// Takes the places of one run's attempts in the state folder.
class AttemptClaims {
 public:
  // Marks the attempt, unless an entry that trimtab did not make is in its way. Returns that entry's path, or "". An
  // agent that does not see the state folder cannot pass over its checkpoints, so with `is_apart` those count too.
  std::string claim(const std::string& state_dir, AttemptKey key, bool is_apart);

 private:
  const std::set<std::string>& first_entries(const std::string& state_dir);

  std::optional<bool> is_on_network_;
  std::optional<std::set<std::string>> first_entries_;  // such as "trials/7", when they were first needed
};

}  // namespace trimtab
