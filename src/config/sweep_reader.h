#pragma once
// Reads a sweep in trimtab's own format. A spec is complete only if no error was reported. Paths start at `folder`.
#include <string>

#include "config/load.h"
#include "config/section.h"

namespace trimtab::config {

// The document's `name`, or else `fallback`, made fit to name a folder.
std::string read_name(const Node& root, const std::string& fallback, Diagnostics& diagnostics);

// Checks the key `version`. False for a later version of the format, whose other keys cannot be judged.
bool check_version(const Node* version, Diagnostics& diagnostics);

// Reads all of a sweep but its name, from a file's top level or from a pipeline's step. `top` is a section of `node`.
Spec read_sweep(const Node& node, const Section& top, const std::string& folder, const Schemas& schemas,
                Diagnostics& diagnostics);

// Reads a whole document that holds one sweep.
Spec read_sweep_file(const Node& root, const std::string& folder, const std::string& fallback_name,
                     const Schemas& schemas, Diagnostics& diagnostics);

}  // namespace trimtab::config
