#pragma once
// Reads the derived tables of a journal of format 1. Its events need no conversion, since format 2 only adds fields.
#include <memory>

#include "core/experiment.h"

namespace trimtab::format_1 {

// Format 1 kept a trial's origin only in the words of its reason.
std::optional<ImportedFrom> imported_from(std::string_view reason);

// Reads a trial's row. The sums behind `take: mean` and `passes: mean` are missing until `complete` adds them.
Trial trial_from(const Value& stored);

// Takes those sums from the same trial as replayed from its events. If the trial's steps started over, its best value
// becomes that of its last pass, as for later trials.
void complete(Trial& trial, const Trial& replayed);

// Sets `passes: last`, which is how format 1 treated steps that started over.
std::shared_ptr<const Configuration> upgraded(const Configuration& configuration);

}  // namespace trimtab::format_1
