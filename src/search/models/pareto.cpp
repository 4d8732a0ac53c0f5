#include "search/models/pareto.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/objective.h"

namespace trimtab {
namespace {

using Losses = std::span<const std::span<const double>>;

// Moves the first front out of `remaining`, which is in lexicographic order: none is dominated by a later one.
std::vector<std::size_t> take_front(Losses losses, std::vector<std::size_t>& remaining) {
  std::vector<std::size_t> front;
  std::vector<std::size_t> behind;
  for (const std::size_t index : remaining) {
    // With two objectives, a member dominates this one only if the latest member does.
    const auto end = losses[index].size() == 2 && !front.empty() ? front.rbegin() + 1 : front.rend();
    const bool beaten =
        std::any_of(front.rbegin(), end, [&](std::size_t member) { return dominates(losses[member], losses[index]); });
    (beaten ? behind : front).push_back(index);
  }
  remaining = std::move(behind);
  return front;
}

void sort_by_crowding_distance(Losses losses, std::vector<std::size_t>& front) {
  std::vector<double> distances(losses.size());
  for (std::size_t objective = 0; objective < losses[0].size(); ++objective) {
    const auto loss = [&](std::size_t index) { return losses[index][objective]; };
    std::ranges::stable_sort(front, {}, loss);
    const double range = loss(front.back()) - loss(front.front());
    if (range == 0) continue;
    distances[front.front()] = distances[front.back()] = INFINITY;
    for (std::size_t at = 1; at + 1 < front.size(); ++at) {
      distances[front[at]] += (loss(front[at + 1]) - loss(front[at - 1])) / range;
    }
  }
  std::ranges::stable_sort(front, {}, [&distances](std::size_t index) { return -distances[index]; });
}

}  // namespace

std::vector<std::size_t> pareto_order(Losses losses, std::size_t count) {
  std::vector<std::size_t> remaining(losses.size());
  std::iota(remaining.begin(), remaining.end(), 0);
  std::ranges::stable_sort(remaining, [losses](std::size_t one, std::size_t other) {
    return std::ranges::lexicographical_compare(losses[one], losses[other]);
  });
  std::vector<std::size_t> order;
  while (order.size() < count && !remaining.empty()) {
    std::vector<std::size_t> front = take_front(losses, remaining);
    sort_by_crowding_distance(losses, front);
    order.insert(order.end(), front.begin(), front.end());
  }
  order.resize(std::min(count, order.size()));
  return order;
}

}  // namespace trimtab
