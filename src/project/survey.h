#pragma once
// Decides what of a project is copied for trials, and what they read in place. docs/files.md has the thresholds.
#include <string>
#include <vector>

#include "project/listing.h"

namespace trimtab::project {

struct SurveyRules {
  std::string project;                // its path in the listing
  std::vector<std::string> left_out;  // absolute: the state folder, and what is shared
};

// Lists the folder `origin` as the project, under empty folders. Links that lead out of it are followed.
Listing survey(const std::string& origin, const SurveyRules& rules);

// Fills in the folders above the project: as the project itself where its source or `mentions` names something, and
// otherwise with links.
void add_surroundings(Listing& listing, const SurveyRules& rules, const std::string& mentions);

// Copies the small files into `folder`, which it makes, and saves a listing there that leads to those copies.
// Throws os::Error.
void take_snapshot(Listing listing, const std::string& folder);
Listing load_snapshot(const std::string& folder);

}  // namespace trimtab::project
