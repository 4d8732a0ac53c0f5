#pragma once
#include "config/load.h"
#include "core/value.h"

namespace trimtab {

// A JSON Schema (draft 7, which editors know best) of sweeps and pipelines. The schema accepts every file that trimtab
// accepts, and cannot check what depends on several keys or on the disk.
Value json_schema(const Schemas& schemas);

}  // namespace trimtab
