#pragma once
// Reads the derived tables of a journal of format 1. Its events need nothing: they are those of today, with less in
// them.
#include <memory>

#include "core/experiment.h"

namespace trimtab::format_1 {

// With the values that it had. The sums behind `take: mean` and `passes: mean` are missing until `complete`.
Trial trial_from(const Value& stored);

// Takes those sums from the same trial as its events leave it. Where its steps started over, its best value becomes
// that of its last pass, as for the trials that follow it.
void complete(Trial& trial, const Trial& replayed);

// Steps that started over gave the last pass's value.
std::shared_ptr<const Configuration> upgraded(const Configuration& configuration);

}  // namespace trimtab::format_1
