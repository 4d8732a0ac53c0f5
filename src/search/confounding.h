#pragma once
#include <cstddef>
#include <span>
#include <vector>

#include "search/cube.h"

namespace trimtab {

// For each axis, the others that it never changed without in these rows, so that its effect may as well be theirs.
// A pattern that chance explains, as in a few random rows, does not count.
std::vector<std::vector<std::size_t>> confounders(const Cube& cube, std::span<const Row> rows);

}  // namespace trimtab
