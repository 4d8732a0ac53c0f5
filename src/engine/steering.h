#pragma once
// What a user can do to single trials. Each throws InputError, and then has changed nothing.
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/recorder.h"

namespace trimtab {

// Whether parameters outside the space are refused, or run with a warning.
enum class Bounds : std::uint8_t { kChecked, kWaived };

const Trial& add_trial(Recorder& recorder, const Params& given, Bounds bounds = Bounds::kChecked);

// Returns the ids, each once.
std::vector<TrialId> cancel_trials(Recorder& recorder, std::vector<TrialId> ids);

// Queues the trials again with their retries renewed; no ids means all that failed or timed out. Returns the ids.
std::vector<TrialId> retry_trials(Recorder& recorder, std::vector<TrialId> ids);

struct PastTrial {
  Params params;
  Value metrics;
  TrialState state = TrialState::kSucceeded;  // one that has ended
  std::int64_t step = 0;
  // What else its source knows, each part optional: {label, started, ended, curve: [{step, time, metrics}], final,
  // remark}.
  // `label` is its name there, and `final` says that `metrics` are a result apart from the curve.
  Value history;
};

// Adds the trials of one file. With the `source` kSearch they are the experiment's own past, and count towards its
// limit. Imported ones win only if `comparable`.
class TrialImport {
 public:
  TrialImport(Recorder& recorder, std::string origin, TrialSource source, bool comparable);

  // Nullopt for a trial that the experiment had with the same result before this import. Each of those stands for one.
  std::optional<TrialId> add(const PastTrial& past);

 private:
  Recorder* recorder_;
  std::string origin_;
  TrialSource source_;
  bool comparable_;
  std::unordered_map<std::string, std::int64_t> unmatched_;  // how many it had, by parameters and result
};

// The label that an imported trial came with; empty if it had none.
std::string_view former_name(const Trial& trial);

}  // namespace trimtab
