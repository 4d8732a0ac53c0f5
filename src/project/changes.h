#pragma once
#include <string>
#include <vector>

#include "core/project_files.h"

namespace trimtab::project {

struct Changes {
  std::vector<std::string> lines;  // printable, such as "losses.py changed"
  ProjectFiles accepted;           // the record with the project as it is now
};

// How the project in `folder` differs from what trials have read of it. What lies in `uncounted` is passed over.
Changes changes_in(const std::string& folder, const ProjectFiles& files, const std::vector<std::string>& uncounted);

}  // namespace trimtab::project
