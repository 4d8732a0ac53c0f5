#pragma once
// trimtab's own dialect.
#include <string>
#include <vector>

#include "config/load.h"
#include "document/diagnostics.h"
#include "document/fields.h"
#include "document/node.h"

namespace trimtab::config {

// The keys of a file's top level.
const std::vector<std::string>& sweep_keys();

// The document's `name`, or else `fallback` made safe for a folder.
std::string read_name(const Node& root, const std::string& fallback, Diagnostics& diagnostics);

// False when the rest of the file cannot be judged by this version's rules.
bool check_version(const Node* version, Diagnostics& diagnostics);

// All of a sweep but its name, from a file's top level or from a pipeline's step. `top` is a section of `node`.
Spec read_sweep(const Node& node, const Section& top, const std::string& folder, const Schemas& schemas,
                Diagnostics& diagnostics);

// The spec is complete only if no error was reported. Paths start at `folder`.
Spec read_native(const Node& root, const std::string& folder, const std::string& fallback_name, const Schemas& schemas,
                 Diagnostics& diagnostics);

}  // namespace trimtab::config
