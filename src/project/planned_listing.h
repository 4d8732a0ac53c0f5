#pragma once
#include <string>

#include "core/project_files.h"
#include "project/listing.h"

namespace trimtab::project {

// The project's path as a listing has it.
inline std::string project_path(const FolderPlan& plan) { return plan.project == "/" ? "" : plan.project; }

// Lists the real project and its surroundings, without the shared paths and `state_dir`.
Listing scan_project(const FolderPlan& plan, const std::string& state_dir);

// The listing that a plan gives trials on this host. Makes shared folders that do not exist. Throws os::Error.
Listing planned_listing(const FolderPlan& plan);

}  // namespace trimtab::project
