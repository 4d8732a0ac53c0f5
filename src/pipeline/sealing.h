#pragma once
#include <string>

namespace trimtab {

inline constexpr unsigned kSealedFolderMode = 0555;

// Makes a step's output self-contained and read-only, fit for the cache. Links that lead out of the folder, and files
// with a hard link outside it, are replaced by copies; pipes and sockets are dropped. The call can be repeated after a
// kill. Throws InputError when `path` is no folder, or a link that leads out of it cannot be copied.
void seal_output(const std::string& path);

}  // namespace trimtab
