#pragma once
// The code and the inputs, for hosts that do not see the state folder.
#include <string>
#include <vector>

#include "core/events.h"
#include "shipping/remote_home.h"

namespace trimtab::fleet {

// One tree that every such host is sent: the code, or an input.
struct Upload {
  std::string input;  // the input's name; empty for the code
  std::string path;   // in a home, and named by its content
  shipping::Manifest manifest;
};

using Uploads = std::vector<Upload>;

// Hashes only files that have changed since the config was taken up. Throws InputError and os::Error.
Uploads list_uploads(const Configuration& configuration, const std::string& state_dir);
// Sends those that the host lacks. It blocks.
void upload_all(const Uploads& uploads, shipping::RemoteHome& home);
// The spec with its inputs' paths as they are in the home to which they were uploaded.
Spec with_inputs_in(const std::string& home, const Uploads& uploads, const Configuration& configuration);

}  // namespace trimtab::fleet
