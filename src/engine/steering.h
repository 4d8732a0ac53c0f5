#pragma once
// What a user can do to single trials. Each throws InputError, and then has changed nothing.
#include <string>
#include <vector>

#include "engine/recorder.h"

namespace trimtab {

const Trial& add_trial(Recorder& recorder, const Params& given);

// Returns the ids, each once.
std::vector<TrialId> cancel_trials(Recorder& recorder, std::vector<TrialId> ids);

// Queues the trials again with their retries renewed; no ids means all that failed or timed out. Returns the ids.
std::vector<TrialId> retry_trials(Recorder& recorder, std::vector<TrialId> ids);

struct PastTrial {
  Params params;
  Value metrics;
  TrialState state = TrialState::kSucceeded;  // one that has ended
  std::int64_t step = 0;
};

// Leaves out those that the experiment already has with the same result. Returns the new ids.
std::vector<TrialId> import_trials(Recorder& recorder, const std::vector<PastTrial>& trials, const std::string& origin);

}  // namespace trimtab
