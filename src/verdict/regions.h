#pragma once
// Where the best trials of several sweeps lie, and whether their results show that this place has moved.
#include <span>
#include <string>

#include "verdict/verdict.h"

namespace trimtab::verdict {

// A sweep, and what messages call it.
struct LabelledSweep {
  std::string label;
  SweepReader reader;
};

// A list with a map for each parameter that any of the sweeps varies: its `parameter`, a `regions` entry for each
// sweep, and its `moves` from the first sweep to the others. docs/commands.md describes the keys.
Value best_regions(std::span<const LabelledSweep> sweeps);

}  // namespace trimtab::verdict
