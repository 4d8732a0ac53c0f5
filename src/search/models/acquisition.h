#pragma once
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/history.h"
#include "search/models/samples.h"

namespace trimtab {

// Log expected improvement below `best` (Ament et al. 2023). It keeps a slope where the improvement rounds to zero.
double log_expected_improvement(const Prediction& prediction, double best);
// The log of the probability that the target is below `bound`. It also keeps a slope far out in the tail.
double log_chance_below(const Prediction& prediction, double bound);

// An acquisition function: scores rows that are laid one after another. Higher is better.
using Acquisition = std::function<std::vector<double>(std::span<const double> rows)>;

// The settings of maximize().
struct AcquisitionSearch {
  std::vector<Row> anchors;  // good rows to start near, the best first
  std::size_t random_starts = 256;
  std::size_t rounds = 8;  // rounds of local moves, each with shorter moves than the last
  bool only_available = true;
};

// The row with the highest score that an evolutionary search finds. The search needs no gradients, so it scores only
// valid points, whatever the grids, categories and conditions. Nullopt if it met no point that may be proposed.
std::optional<Row> maximize(const History& history, const Acquisition& acquisition, const AcquisitionSearch& search,
                            Random& random);

// The rows of the `count` samples with the lowest targets, in that order.
std::vector<Row> lowest_rows(const Samples& samples, std::size_t count);

}  // namespace trimtab
