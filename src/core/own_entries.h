#pragma once
// The names that trimtab gives within a home's folders. With `--dir .` a user's files may lie among them, and are left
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

// Those whose entries belong to trials.
inline constexpr std::array<std::string_view, 4> kFoldersOfTrials = {"trials", "logs", "work", "checkpoints"};

// `folder` is the name of one in a home, such as "logs".
bool is_own_entry(std::string_view folder, const std::string& name);
// The attempt that made the entry. A trial's folder counts as its first attempt's.
std::optional<AttemptKey> attempt_of_entry(std::string_view folder, const std::string& name);

// How far a journal goes. What a host has beyond that is from before an older copy of the journal was put back, and
// must not pass for the work of the attempts that now get the same numbers.
struct KnownAttempts {
  struct Live {
    std::int64_t attempts = 0;
    Millis placed = 0;  // as in the latest one's Launch
  };

  TrialId next_trial = 0;
  std::map<TrialId, Live> live;

  static KnownAttempts of(const Experiment& experiment);
  // A host has an attempt of this key. If that is another than the journal's, the key is unknown there from now on.
  void compare(AttemptKey key, Millis placed);
  [[nodiscard]] bool includes(AttemptKey key) const;
};

}  // namespace trimtab
