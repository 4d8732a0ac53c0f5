#pragma once
#include <string>
#include <vector>

#include "core/project_files.h"

namespace trimtab::project {

// How a project differs from what its trials have read.
struct Changes {
  std::vector<std::string> lines;  // one printable line for each difference, such as "losses.py changed"
  ProjectFiles accepted;           // the record to store if the user accepts the differences
};

// Compares the project in `folder` with the record of what trials have read. Paths in `uncounted` are skipped.
Changes changes_in(const std::string& folder, const ProjectFiles& files, const std::vector<std::string>& uncounted);

}  // namespace trimtab::project
