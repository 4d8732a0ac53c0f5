#pragma once
#include <optional>
#include <span>
#include <string_view>

#include "config/space_reader.h"
#include "core/options.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// The key that names a component in its long form. `what` is "search", "scheduler" or "executor".
inline const char* name_key(std::string_view what) { return what == "executor" ? "type" : "name"; }

// Reads a name, or a map of the name and options. Nullopt when the node is absent or names nothing known.
std::optional<Component> read_component(const Node* node, std::string_view what,
                                        std::span<const ComponentSchema> schemas, const SpaceReading& space,
                                        Diagnostics& diagnostics);

}  // namespace trimtab::config
