#pragma once
// Turns words of the command line into parts of a document, which is then read like a file's.
#include <string>
#include <vector>

#include "config/load.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Applies KEY.KEY=VALUE to the document.
void apply_override(Node& root, const std::string& assignment, Diagnostics& diagnostics);

// The document for a sweep without a file, before its overrides.
Node inline_document(const InlineSweep& sweep, Diagnostics& diagnostics);

// The stem of the script that a command runs, or else of its program.
std::string name_from_command(const std::vector<std::string>& command);

}  // namespace trimtab::config
