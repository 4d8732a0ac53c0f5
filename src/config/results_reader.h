#pragma once
#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/fields.h"

namespace trimtab::config {

// Reads what says how trials are judged: objective, constraints and metrics.patterns.
void read_results(const Section& top, Spec& spec, Diagnostics& diagnostics);
// Only the key `metrics`.
void read_metrics(const Section& top, Spec& spec, Diagnostics& diagnostics);

}  // namespace trimtab::config
