#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/spec.h"

namespace trimtab {

struct ImportedTrial {
  Params params;
  Value metrics;      // a flat map, with each objective's value under its metric's name
  std::string state;  // succeeded, stopped, failed, timed_out or canceled
  std::int64_t step = 0;
  Value history;  // as in PastTrial
};

struct ImportedTrials {
  std::vector<ImportedTrial> trials;
  std::vector<std::string> warnings;
};

// Reads JSON, JSON Lines or CSV: trimtab's exports, Optuna's, or a plain table. Trials outside the space are kept,
// and unfinished ones left out, each with a warning. Throws InputError with the line of every mistake.
ImportedTrials read_trials(const std::string& path, const Spec& spec);
// The same from a file's bytes. `path` is for the messages.
ImportedTrials parse_trials(const std::string& path, std::string_view bytes, const Spec& spec);

// `views` is the list that `trials --json` prints. Text that a spreadsheet would run as a formula gets a leading
// apostrophe, which read_trials takes off again.
std::string trials_to_csv(const Value& views, const Spec& spec);

}  // namespace trimtab
