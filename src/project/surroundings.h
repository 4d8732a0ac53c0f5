#pragma once
// What lies in the folders above the project: its neighbours. Those that trials seem likely to use are treated as the
// project is, and the others are links. A wrong guess costs a bounded time.
#include <string>

#include "project/listing.h"
#include "project/survey.h"

namespace trimtab::project {

// Fills in the folders above the project. `mentions` is text that may name neighbours, as the project's source does.
void add_surroundings(Listing& listing, const SurveyRules& rules, const std::string& mentions);

}  // namespace trimtab::project
