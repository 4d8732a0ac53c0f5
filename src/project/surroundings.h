#pragma once
// What lies in the folders above the project: its neighbours. Those that trials seem likely to use are treated as the
// project is, and the others are links. A wrong guess costs a bounded time, and real_writes.h makes up for a miss.
#include <string>

#include "project/listing.h"
#include "project/survey.h"

namespace trimtab::project {

// Fills in the folders above the project. `mentions` is text that may name neighbours, as the project's source does.
void add_surroundings(Listing& listing, const SurveyRules& rules, const std::string& mentions);

// For a path that was written to behind the link to an unnamed neighbour: turns the links on the way to it, and with
// `and_itself` a link at that path, into folders of the trial's own. Their files are read in place.
void open_unnamed_folders(Listing& listing, const std::string& path, bool and_itself);

}  // namespace trimtab::project
