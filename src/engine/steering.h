#pragma once
// The types of Engine's steering methods, with which a user adds, cancels, retries and imports trials.
#include <optional>
#include <string>
#include <unordered_map>

#include "engine/recorder.h"

namespace trimtab {

// Whether parameters outside the space are refused, or run with a warning.
enum class Bounds : std::uint8_t { kChecked, kWaived };

// A trial that ended elsewhere, and is to be imported.
struct PastTrial {
  Params params;
  Value metrics;
  TrialState state = TrialState::kSucceeded;  // never a live state
  std::int64_t step = 0;
  // What else the source knows, each part optional: {label, started, ended, curve: [{step, time, metrics}], final,
  // remark}. `label` is the trial's name in the source. `final` says that `metrics` are a result apart from the curve.
  Value history;
};

// What holds for all trials of one import.
struct ImportOptions {
  std::string origin;                           // where the trials come from, in words for the user
  TrialSource source = TrialSource::kImported;  // kSearch makes them the experiment's own, counted in limits.trials
  bool comparable = false;                      // whether an imported trial may be the best
};

// Adds the trials of one source, skipping those that an earlier import has added. Engine::begin_import makes one.
class TrialImport {
 public:
  TrialImport(Recorder& recorder, ImportOptions options);

  // Returns nullopt for a duplicate: a trial that the experiment had, with the same result, before this import. Each
  // existing trial accounts for one duplicate.
  std::optional<TrialId> add(const PastTrial& past);

 private:
  TrialId replay(const PastTrial& past, const Value& metrics);

  Recorder* recorder_;
  ImportOptions options_;
  std::unordered_map<std::string, std::int64_t> unmatched_;  // counts of existing trials, by parameters and result
};

// The label that an imported trial came with; empty if it had none.
std::string_view former_name(const Trial& trial);

}  // namespace trimtab
