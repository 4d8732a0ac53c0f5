#pragma once
// NNI's results, as its exports and its database hold them.
#include <optional>
#include <vector>

#include "exchange/trial_rows.h"

namespace trimtab::exchange::nni {

// One intermediate result, and when it was reported.
struct TimedValue {
  Value value;  // a number or a dict, or JSON text that holds one, however often it was encoded
  Millis time = 0;
};

// `result` is null for a trial without a final one.
TrialRow row_of(const Value& parameters, const Value& result, const std::vector<TimedValue>& intermediates,
                const Spec& spec);

// Both readers return nullopt for input that is not in the form of `nnictl experiment export`.
std::optional<TrialRow> read_exported_object(const Value& object, const Spec& spec);
std::optional<std::vector<TrialRow>> read_exported_csv(const Source& source, const Spec& spec,
                                                       Diagnostics& diagnostics);

// As much of a sweep as its results need, from the config that NNI stored with them: name, objective and space.
// The space is empty if it cannot be read.
Spec outline_of(const Value& stored_config);

}  // namespace trimtab::exchange::nni
