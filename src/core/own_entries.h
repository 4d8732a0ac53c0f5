#pragma once
// Tells trimtab's own files in a home folder from a user's, which may lie among them under `--dir .` and are left
// alone.
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/ids.h"
#include "core/text.h"

namespace trimtab {

class Experiment;

// The subfolders of a home whose entries belong to trials.
inline constexpr std::array<std::string_view, 4> kFoldersOfTrials = {"trials", "logs", "work", "checkpoints"};

// Whether trimtab gives such a name to an entry of the home's subfolder `folder`, such as "logs".
bool is_own_entry(std::string_view folder, const std::string& name);
// The attempt that made the entry. A trial's folder counts as its first attempt's.
std::optional<AttemptKey> attempt_of_entry(std::string_view folder, const std::string& name);

// The attempts that the journal knows. A host may have files of others, if an older copy of the journal was put back.
// Those files must not pass for the work of the new attempts that get the same numbers.
struct KnownAttempts {
  // A trial that may still make attempts.
  struct Live {
    std::int64_t attempts = 0;
    Millis placed = 0;  // Launch::placed of the latest attempt
  };

  TrialId next_trial = 0;
  std::map<TrialId, Live> live;
  std::map<TrialId, std::int64_t> last_runs;  // the number of the last run, for the trials that have several

  static KnownAttempts of(const Experiment& experiment);
  // Call for each attempt that a host has. If it was placed at another time than the journal's attempt with that key,
  // the key counts as unknown from now on.
  void compare(AttemptKey key, Millis placed);
  [[nodiscard]] bool includes(AttemptKey key) const;
};

}  // namespace trimtab
