#pragma once
// ${{ steps.NAME... }}. `steps` is the pipeline's map of them, against which each is checked.
#include <optional>
#include <string_view>

#include "config/pipeline.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// Fit for a step or an output, which name folders and stand between dots.
bool is_simple_name(std::string_view name);

// `text` is what stands between the braces. Nullopt, and an error, unless it names something that exists.
std::optional<Reference> read_reference(std::string_view text, const Position& at, const Node& steps,
                                        Diagnostics& diagnostics);

// A value that is one reference, which for an output may be followed by a path inside it. Nullopt without an error
// for a value that has no placeholder.
std::optional<Reference> read_bound_value(const Node& node, const Node& steps, Diagnostics& diagnostics);

}  // namespace trimtab::config
