#pragma once
#include <optional>
#include <string>

#include "config/space_reader.h"
#include "core/expression.h"

namespace trimtab::config {

// Reads a rule, or the expression of a `when`. Nullopt after an error, and if it names a parameter that has one.
std::optional<Expression> read_expression(const Node& node, const SpaceReading& space, Diagnostics& diagnostics);

// Reads the key `rules` into the reading's space. Rules that leave no point are an error.
void read_rules(const Node* node, SpaceReading& space, Diagnostics& diagnostics);

// The message for a constraint that is written on parameters; empty for any other.
std::string objection_to_constraint(std::string_view text, const Space& space);

}  // namespace trimtab::config
