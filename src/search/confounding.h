#pragma once
#include <cstddef>
#include <span>
#include <vector>

#include "search/cube.h"

namespace trimtab {

// For each axis, the axes that are confounded with it: it changed only together with them in these rows, so its effect
// could be theirs. A pattern that chance explains, as in a few random rows, does not count.
std::vector<std::vector<std::size_t>> confounders(const Cube& cube, std::span<const Row> rows);

}  // namespace trimtab
