#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "search/models/samples.h"

namespace trimtab {

// A random forest of regression trees, each grown on a bootstrap sample. A split is the best of a few random ones, as
// in extremely randomised trees (Geurts et al. 2006). An inactive parameter is a value below all others.
class Forest {
 public:
  // There must be at least one sample.
  Forest(const Samples& samples, std::size_t trees, Random& random);

  // Predicts rows laid one after another. The spread is that between the trees and within their leaves.
  [[nodiscard]] std::vector<Prediction> predict(std::span<const double> rows) const;
  // How far the mean at `row` shifts with each move. A move's cost does not grow with the number of axes.
  [[nodiscard]] std::vector<double> mean_shifts(std::span<const double> row, std::span<const Move> moves) const;

 private:
  // The test at an inner node.
  struct Split {
    std::uint32_t axis = 0;
    bool by_category = false;
    double value = 0;

    [[nodiscard]] bool sends_right(std::span<const double> row) const {
      return by_category ? row[axis] == value : row[axis] >= value;
    }
  };

  // A node of a tree, with the mean and variance of its samples' targets.
  struct Node {
    Split split;
    std::size_t left = 0;  // the index of the left child, which the right child follows; 0 in a leaf
    double mean = 0;
    double variance = 0;
  };

  [[nodiscard]] const Node& leaf(std::size_t root, std::span<const double> row) const;
  void grow(const Samples& samples, std::vector<std::size_t>& drawn, Random& random);
  [[nodiscard]] static bool choose_split(Split& best, const Samples& samples, std::span<const std::size_t> members,
                                         double mean, Random& random);

  std::size_t axes_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> roots_;
};

}  // namespace trimtab
