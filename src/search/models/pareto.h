#pragma once
#include <cstddef>
#include <span>
#include <vector>

namespace trimtab {

// The indices of the best `count` of these finite loss vectors, as NSGA-II orders them: front by front, and within
// a front those with the most room around them first.
std::vector<std::size_t> pareto_order(std::span<const std::span<const double>> losses, std::size_t count);

}  // namespace trimtab
