#pragma once
// What a trial needs on its host: the code and the inputs, and a command that names them as they lie there.
#include <memory>
#include <string>
#include <vector>

#include "core/agent_messages.h"
#include "core/events.h"
#include "fleet/working_folders.h"
#include "shipping/remote_home.h"

namespace trimtab::fleet {

struct Supply {
  std::string input;  // its name; empty for the code
  std::string path;   // in a home, and named by its content
  shipping::Manifest manifest;
};

using Supplies = std::vector<Supply>;

// Hashes only files that have changed since the config was taken up. Throws InputError and os::Error.
Supplies list_supplies(const Configuration& configuration, const std::string& state_dir);
shipping::Shipped deliver(const Supplies& supplies, shipping::RemoteHome& home);

// Adds the command and the folders, which the engine does not know. `home` is the state folder, unless `supplies` were
// delivered there. Returns the attempt's last record instead if no command can be made.
std::optional<AttemptRecord> complete_launch(StartAttempt& start, const Configuration& configuration,
                                             const WorkingFolders& folders, const std::string& home,
                                             const Supplies* supplies);

}  // namespace trimtab::fleet
