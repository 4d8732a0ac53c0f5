#pragma once
// Decides which files of a project are copied for trials, and which are read in place. See docs/files.md for limits.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "project/listing.h"

namespace trimtab::project {

// Where the project lies, and what a scan leaves out.
struct ScanRules {
  std::string project;                // the project's path in the listing
  std::vector<std::string> left_out;  // absolute: the state folder and the shared paths
};

// Whether all trials use a path in common, wherever it lies. By name, without touching the disk: system folders, the
// user's settings and tools' metadata. By content: environments and state folders.
bool is_common_by_name(const std::string& folder, const std::string& name);
bool is_common_folder(const std::string& folder);

// Lists the folder `origin` as the project, with empty folders above it. Links that lead out of it are followed.
Listing scan_folder(const std::string& origin, const ScanRules& rules);

// Lists a neighbour of the project by the same rules. `budget` is the work allowed, counted in small files, and is
// lowered by the work done. Nullopt if the budget runs out.
std::optional<Listing> scan_neighbour(const std::string& path, os::FileInfo::Kind kind, const ScanRules& rules,
                                      std::int64_t& budget);

// Marks small files to be read in place once there are too many to copy. Source is copied first, then the smallest.
void limit_copies(Listing& listing, const std::string& project);

}  // namespace trimtab::project
