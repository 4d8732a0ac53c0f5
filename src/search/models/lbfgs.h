#pragma once
#include <functional>
#include <vector>

namespace trimtab {

// Returns the value at a point and fills in the gradient. A value that is not finite marks a point to avoid.
using SmoothFunction = std::function<double(const std::vector<double>& at, std::vector<double>& gradient)>;

// Descends from `start` by limited-memory BFGS, until a step gains less than `tolerance` or the calls are spent.
std::vector<double> minimize(const SmoothFunction& function, std::vector<double> start, int calls, double tolerance);

}  // namespace trimtab
