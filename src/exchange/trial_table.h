#pragma once
// Imports and exports trials as tables, in CSV or JSON.
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/spec.h"
#include "exchange/json_list.h"
#include "views/experiment_views.h"

namespace trimtab {

// A finished trial from a file, checked against the spec that it is imported into.
struct ImportedTrial {
  Params params;
  Value metrics;      // a flat map, with each objective's value under its metric's name
  std::string state;  // succeeded, stopped, failed, timed_out or canceled
  std::int64_t step = 0;
  Value history;  // as in PastTrial
};

// All trials of one import, and the warnings about them.
struct ImportedTrials {
  std::vector<ImportedTrial> trials;
  std::vector<std::string> warnings;
};

using TrialSink = std::function<void(ImportedTrial)>;

// Reads JSON, JSON Lines or CSV: trimtab's exports, Optuna's, NNI's, or a plain table. Trials outside the space are
// kept, and unfinished ones left out, each with a warning. Throws InputError with the line of every mistake. `path` is
// only for messages.
ImportedTrials parse_trials(const std::string& path, std::string_view bytes, const Spec& spec);
// Reads a file in the same way, one trial at a time, and returns the warnings. It may throw after it has given some
// trials to `take`.
std::vector<std::string> read_trials(const std::string& path, const Spec& spec, const TrialSink& take);

// The two writers hold one trial's view at a time. In CSV, text that a spreadsheet would run as a formula gets a
// leading apostrophe, which read_trials takes off again.
void write_trials_as_csv(const TrialViews& trials, const Spec& spec, const TextSink& write);
void write_trials_as_json(const TrialViews& trials, int indent, const TextSink& write);

}  // namespace trimtab
