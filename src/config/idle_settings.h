#pragma once
#include "config/load.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Warns of settings that others leave without effect. `root` is the document that the spec was read from.
void warn_of_idle_settings(const Node& root, const Spec& spec, const Schemas& schemas, Diagnostics& diagnostics);

}  // namespace trimtab::config
