#pragma once
#include <string>

#include "config/space_reader.h"
#include "core/spec.h"
#include "document/diagnostics.h"
#include "document/fields.h"

namespace trimtab::config {

// Reads what a trial runs and is given: command, setup, env, inputs, code, template and params_format.
// Paths start at `folder`.
void read_program(const Section& top, const std::string& folder, const SpaceReading& space, Spec& spec,
                  Diagnostics& diagnostics);

}  // namespace trimtab::config
