#pragma once
#include <optional>
#include <string>
#include <vector>

#include "core/space.h"
#include "document/node.h"

namespace trimtab::config {

// As much of a space as could be read, so that one mistake in it neither causes nor hides others.
struct SpaceReading {
  std::vector<std::string> names;  // of all parameters, valid or not, and of each share; empty when the space is no map
  std::vector<Parameter> valid;
  std::optional<Space> space;  // set only if the whole space is valid
  bool is_learnt = false;      // the sweep has no `space`, so the config can name none of its parameters

  [[nodiscard]] static SpaceReading of(const Space& whole);
  // Null for a parameter that is unknown or not valid, and for a whole map of shares.
  [[nodiscard]] const Parameter* find(std::string_view name) const;
  // Reports a name that the space does not have. `where` says what names it.
  bool check_name(std::string_view name, const Position& at, std::string_view where, Diagnostics& diagnostics) const;
};

SpaceReading read_space(const Node* node, Diagnostics& diagnostics);

// The parameter set with an entry of its own for each share, under the share's dotted name.
Node with_share_entries(const Node& point, const SpaceReading& reading, Diagnostics& diagnostics);

// Reads a list of parameter sets, each of which may leave parameters out. If a set gives a parameter that is active
// under only one value of its parent, that value of the parent is filled in.
std::vector<Params> read_points(const Node* node, const SpaceReading& space, Diagnostics& diagnostics);

}  // namespace trimtab::config
