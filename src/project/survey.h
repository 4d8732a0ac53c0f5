#pragma once
// Decides what of a project is copied for trials, and what they read in place. docs/files.md has the thresholds.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "project/listing.h"

namespace trimtab::project {

struct SurveyRules {
  std::string project;                // its path in the listing
  std::vector<std::string> left_out;  // absolute: the state folder, and what is shared
};

// What all trials use in common wherever it lies: the system's folders, the user's settings and tools' bookkeeping;
// and environments and state folders. The first does not touch the disk.
bool is_common_by_name(const std::string& folder, const std::string& name);
bool is_common_folder(const std::string& folder);

// Lists the folder `origin` as the project, under empty folders. Links that lead out of it are followed.
Listing survey(const std::string& origin, const SurveyRules& rules);

// Lists something above the project by the same rules. `budget` is the work that may go into it, counted in small
// files, and is lowered by what did. Nullopt if it does not suffice.
std::optional<Listing> survey_neighbour(const std::string& path, os::FileInfo::Kind kind, const SurveyRules& rules,
                                        std::int64_t& budget);

// Has small files read in place once there are too many. The project's source is copied first, and then the smallest.
void limit_copies(Listing& listing, const std::string& project);

// Copies the small files into `folder`, which it makes, and saves a listing there that leads to those copies.
// Throws os::Error.
void take_snapshot(Listing listing, const std::string& folder);
Listing load_snapshot(const std::string& folder);

}  // namespace trimtab::project
