#pragma once
// Reads references of the form ${{ steps.NAME... }}, and checks them against `steps`, the pipeline's map of steps.
#include <optional>
#include <string_view>

#include "config/pipeline.h"
#include "document/node.h"

namespace trimtab::config {

// Whether the text can name a step or an output. Such names become folders, and stand between dots in references.
bool is_simple_name(std::string_view name);

// `text` is what stands between the braces. Nullopt, and an error, unless the text names something that exists.
std::optional<Reference> read_reference(std::string_view text, const Position& at, const Node& steps,
                                        Diagnostics& diagnostics);

// Reads a value that is one reference, which for an output may be followed by a path inside that output. Nullopt
// without an error for a value that has no placeholder.
std::optional<Reference> read_bound_value(const Node& node, const Node& steps, Diagnostics& diagnostics);

}  // namespace trimtab::config
