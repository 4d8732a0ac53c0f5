#pragma once
#include <optional>
#include <string>

#include "config/diagnostics.h"
#include "config/node.h"

namespace trimtab::config {

// A URL, or one of Azure ML's names for data, such as azureml:iris:1.
bool is_address(std::string_view text);

// A path as written, but for a leading ~. Reports one that leads to nothing from `folder`.
std::optional<std::string> read_path(const Node* node, const std::string& folder, Diagnostics& diagnostics);

// The bytes of a file that the user named as `what`, or for "-" of the standard input.
// Throws InputError, suggesting a neighbour for a missing one.
std::string read_named_file(const std::string& path, std::string_view what);

}  // namespace trimtab::config
