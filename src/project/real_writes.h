#pragma once
// Finds out after a trial what was written behind a link that it followed. inotify cannot do this, since there are too
// many folders above a project, and too many other programs write there.
#include <string>
#include <vector>

#include "core/project_files.h"

namespace trimtab::project {

// What anyone has changed after `since` in the real file or folder `origin`, as absolute paths within `path`. New
// entries are named, and so are changed small files in small folders. For any other change the folder is named, since
// the file may be another program's and too large to copy. Looks at a bounded number of files, nearest first, and skips
// what `plan` shares.
std::vector<FileChange> real_writes(const std::string& path, const std::string& origin, Millis since,
                                    const FolderPlan& plan);

}  // namespace trimtab::project
