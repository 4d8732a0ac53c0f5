#pragma once
// Finds out afterwards what was written behind a link that a trial has followed. Watches could not tell as much: there
// are too many folders above a project, and too much goes on in them.
#include <string>
#include <vector>

#include "core/project_files.h"

namespace trimtab::project {

// What has changed after `since` in the real file or folder `origin`, by whoever, as absolute paths within `path`.
// New things are given themselves, as are small files in small folders. For any other change in a folder it gives the
// folder, since the file may be another program's, and too large to copy. It looks at a bounded number of files,
// nearest first, and at nothing that `plan` shares.
std::vector<FileChange> real_writes(const std::string& path, const std::string& origin, Millis since,
                                    const FolderPlan& plan);

}  // namespace trimtab::project
