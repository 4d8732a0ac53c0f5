#pragma once
// The part of a sweep that says how to spend effort, and so may change while it runs.
#include "config/load.h"
#include "config/space_reader.h"
#include "document/diagnostics.h"
#include "document/fields.h"

namespace trimtab::config {

// Reads search, scheduler, executor, limits, resources and checkpoints.
void read_settings(const Section& top, const Schemas& schemas, const SpaceReading& space, Spec& spec,
                   Diagnostics& diagnostics);

// The same keys as a config file would give them.
Value settings_as_written(const Spec& spec, const Schemas& schemas);

}  // namespace trimtab::config
