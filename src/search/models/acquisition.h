#pragma once
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/history.h"
#include "search/models/samples.h"

namespace trimtab {

// The logarithm of how far below `best` the target is expected to fall. It keeps a slope where the improvement
// itself would round to zero.
double log_expected_improvement(const Prediction& prediction, double best);
// The logarithm of the chance that the target is below `bound`, likewise.
double log_chance_below(const Prediction& prediction, double bound);

// Scores rows that are laid one after another; higher is better.
using Acquisition = std::function<std::vector<double>(std::span<const double> rows)>;

struct AcquisitionSearch {
  std::vector<Row> anchors;  // good rows to start near, the best first
  std::size_t random_starts = 256;
  std::size_t rounds = 8;  // of local moves, each shorter than the last
  bool only_open = true;
};

// The row with the highest score that an evolutionary search finds. It needs no gradients, so it only ever scores
// valid points, whatever the grids, categories and conditions. Nullopt if it met no open point.
std::optional<Row> maximize(const History& history, const Acquisition& acquisition, const AcquisitionSearch& search,
                            Random& random);

// The rows of the `count` samples with the lowest targets, in that order.
std::vector<Row> lowest_rows(const Samples& samples, std::size_t count);

}  // namespace trimtab
