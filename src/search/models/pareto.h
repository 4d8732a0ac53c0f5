#pragma once
#include <cstddef>
#include <span>
#include <vector>

namespace trimtab {

// The indices of the best `count` of these finite loss vectors, as NSGA-II (Deb et al. 2002) orders them: by
// non-dominated front, and within a front by falling crowding distance.
std::vector<std::size_t> pareto_order(std::span<const std::span<const double>> losses, std::size_t count);

}  // namespace trimtab
