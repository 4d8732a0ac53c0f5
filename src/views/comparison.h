#pragma once
#include <span>
#include <string>

#include "views/summary.h"

namespace trimtab {

// One of the sweeps to compare, and what the comparison calls it.
struct ComparedSweep {
  std::string label;
  const Summary* summary = nullptr;
};

// What `trimtab compare --json` prints. Each later sweep is held against the first. The values of variables that are
// named like secrets are hidden.
Value comparison_view(std::span<const ComparedSweep> sweeps);

}  // namespace trimtab
