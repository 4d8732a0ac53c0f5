#pragma once
#include <span>
#include <vector>

#include "core/space.h"

namespace trimtab {

// The values that one trial asked for. NaN marks a parameter that it did not ask for.
struct AskedPoint {
  Point point;
  bool is_complete = false;  // the trial has come to its end, so it would not have asked for more
};

// Gives each parameter the `when` on earlier ones that holds wherever it was asked for, and fails at as many as
// possible of the complete points without it.
void add_conditions(std::vector<Parameter>& parameters, std::span<const AskedPoint> points);

}  // namespace trimtab
