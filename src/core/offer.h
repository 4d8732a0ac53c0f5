#pragma once
// An offer holds the values that a trial's function gets if it asks for them. It is a map from each name to one of:
//
//   {value, given: true}            the user chose the value, so the function gets exactly that or fails
//   {value, low, high, position}    a number from this range; a function that asks in another range gets the number at
//                                   the same position, from 0 to 1, of its own
//   {value}                         any other value, which the function gets if its call allows it
//
// The function draws all other values from the sweep's seed, the trial's id and the name.
#include <optional>
#include <string>

#include "core/parameter.h"
#include "core/space.h"
#include "core/trial.h"

namespace trimtab {

// Nullopt unless `range` is a sound float, int or choice, as Declaration::ranges has them.
std::optional<Parameter> parameter_with_range(const std::string& name, const Value& range);

Value offer_of_given(const Params& params);
Value offer_of_proposal(const Params& params, const Space& space);
// The offer for the run's next attempt, or for a further run: it holds the values that the run has taken.
Value renewed_offer(const Trial& run);

// The parameters that the user chose for a trial, whether or not the space is learnt.
Params given_params(const Trial& trial);

}  // namespace trimtab
