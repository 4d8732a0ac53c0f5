#pragma once
// Unix stream sockets between one user's processes.
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "os/file.h"

namespace trimtab::os {

// A folder that only this user can enter, made if need be. It is TRIMTAB_RUNTIME_DIR, or else trimtab-UID in the first
// usable one of /tmp, TMPDIR, XDG_RUNTIME_DIR, /dev/shm and /var/tmp. /tmp comes first since it is the same for a
// terminal, cron and a batch job, and outlasts a login.
std::string runtime_dir();

// A short name for an existing folder on this host. A copy gets another name, and a moved folder keeps its name.
std::string folder_identity(const std::string& folder);
// Where the process with this role for a state folder listens, named after the folder's identity.
std::string socket_path(const std::string& state_dir, std::string_view role);

// Replaces whatever is at `path`, so the caller must hold the role's lock.
File listen_at(const std::string& path);
// Nullopt when nothing listens at `path`. Throws when another user listens there.
std::optional<File> try_connect(const std::string& path);
std::pair<File, File> socket_pair();

}  // namespace trimtab::os
