#pragma once
#include <string>

namespace trimtab {

inline constexpr unsigned kSealedFolderMode = 0555;

// Makes what a step left at `path` a folder that stands alone, and that all may read and none may write. A link that
// leads out of it, and a file with a name outside it, is replaced by a copy; pipes and sockets are dropped. It can be
// repeated after a kill. Throws InputError when `path` is no folder, or a link that leads out of it cannot be copied.
void seal_output(const std::string& path);

}  // namespace trimtab
