#pragma once
// Steering requests, as values that can travel to a controller. The same code carries them out with or without one.
#include <functional>
#include <string>
#include <vector>

#include "core/ids.h"
#include "core/space.h"
#include "engine/engine.h"
#include "engine/steering.h"

namespace trimtab {

Value add_request(const Params& params, Bounds bounds = Bounds::kChecked);
Value cancel_request(const std::vector<TrialId>& ids);
// `missing` are checkpoints whose folders are gone. The retried trials go back behind them.
Value retry_request(const std::vector<TrialId>& ids, const std::vector<CheckpointId>& missing = {});
Value import_request(const std::vector<PastTrial>& trials, const std::string& origin,
                     TrialSource source = TrialSource::kImported, bool comparable = false);
// The same for trials that were packed one by one. Packed, a trial takes a fraction of the memory.
Value packed_trial(const PastTrial& trial);
Value packed_import_request(Value::List trials, const std::string& origin, TrialSource source, bool comparable);
Value set_request(const std::vector<std::string>& assignments);
// It lasts until the next run reads the config file.
Value space_request(const Space& space, const Component& search);
Value stop_request();

bool is_stop_request(const Value& request);
bool changes_configuration(const Value& request);

// Returns the list of the trials concerned. Throws InputError, and then has changed nothing.
// A long import calls `store` between trials, so that the caller need not hold all of its events.
Value carry_out(Engine& engine, const Value& request, const std::function<void()>& store = nullptr);

}  // namespace trimtab
