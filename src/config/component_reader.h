#pragma once
// Reads a component, which is a searcher, a scheduler or an executor, and checks its options against its schema.
#include <optional>
#include <span>
#include <string_view>

#include "config/space_reader.h"
#include "core/config_keys.h"
#include "document/node.h"

namespace trimtab::config {

// The key that names a component in its long form. `what` is "search", "scheduler" or "executor".
inline const char* name_key(std::string_view what) { return what == "executor" ? "type" : "name"; }

// An option as a row of the table of keys, so that it is read and described like one.
ConfigKey key_for(const OptionSchema& option);

// Reads a name, or a map of the name and options. Nullopt when the node is absent or names nothing known.
std::optional<Component> read_component(const Node* node, std::string_view what,
                                        std::span<const ComponentSchema> schemas, const SpaceReading& space,
                                        Diagnostics& diagnostics);

}  // namespace trimtab::config
