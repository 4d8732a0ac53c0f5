#pragma once
#include <cstdint>
#include <optional>

#include "core/parameter.h"

namespace trimtab::verdict {

enum class Side : std::uint8_t { kLow, kHigh };

// A parameter that reaches further on one side.
struct WiderRange {
  Parameter parameter;  // still has every value that it had, so earlier trials stay in the space
  Value bound;          // the former bound on that side
  Value new_bound;
};

// Nullopt where the bound is a natural one, such as a dropout of 0, one layer or a fraction of 1, and for a parameter
// that has no bounds to move. A choice must be among numbers. A positive range stays positive, and a fraction below 1.
std::optional<WiderRange> widen(const Parameter& parameter, Side side);

}  // namespace trimtab::verdict
