#pragma once
// The parts of a W&B sweep file, each rewritten into trimtab's own form.
#include <string>
#include <string_view>

#include "config/dialect.h"
#include "dialects/native_nodes.h"

namespace trimtab::dialects::wandb {

// Warns of each key that is not among `keys`, which are separated by spaces. W&B also goes on without such a key.
void warn_of_unknown_keys(const Node& map, std::string_view keys, Diagnostics& diagnostics);

// The key `space`, from `parameters`. A grid takes fewer distributions, and has other values for one of them.
Node translate_parameters(const Node& parameters, bool is_grid, Diagnostics& diagnostics);

// Where W&B's agent would be started, if the script is found only from a folder above the file's. Otherwise empty.
std::string agent_folder(const Node& root, const config::Translation& translation);

// The key `command`, from `command` and `program`.
Node translate_command(const Node& root, const config::Translation& translation, Diagnostics& diagnostics);

}  // namespace trimtab::dialects::wandb
