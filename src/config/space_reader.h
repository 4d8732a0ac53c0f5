#pragma once
#include <optional>
#include <string>
#include <vector>

#include "core/space.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

// As much of a space as could be read, so that one mistake in it neither causes nor hides others.
struct SpaceReading {
  std::vector<std::string> names;  // of all parameters, sound or not; empty when not even those are known
  std::vector<Parameter> sound;
  std::optional<Space> space;  // when all is sound

  [[nodiscard]] static SpaceReading of(const Space& whole) { return {whole.names(), whole.parameters(), whole}; }
  // Null for a parameter that is unknown or not sound.
  [[nodiscard]] const Parameter* find(std::string_view name) const;
  // Reports a name that the space does not have. `where` says what names it.
  bool check_name(std::string_view name, const Position& at, std::string_view where, Diagnostics& diagnostics) const;
};

SpaceReading read_space(const Node* node, Diagnostics& diagnostics);

// Reads a list of parameter sets. Each may leave parameters out; where one that it gives is active under a single
// value of another, that value is filled in.
std::vector<Params> read_points(const Node* node, const SpaceReading& space, Diagnostics& diagnostics);

}  // namespace trimtab::config
