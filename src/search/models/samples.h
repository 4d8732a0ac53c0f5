#pragma once
#include <cstddef>
#include <span>
#include <vector>

namespace trimtab {

// Training data: rows as a Cube gives them, each with a target.
struct Samples {
  std::vector<std::size_t> categories;  // for each axis, as Cube::categories: 0 for a position in [0, 1]
  std::vector<double> rows;             // one after another
  std::vector<double> targets;          // finite, and best with mean 0 and variance 1
  std::vector<double> extra_noise;      // scales further noise for the first samples; the rest have none
  std::vector<double> runs;  // each of the first targets is a mean over so many runs, which divides its noise
  bool is_noisy = false;     // much of the targets' variance is expected to be noise

  [[nodiscard]] std::size_t axes() const { return categories.size(); }
  [[nodiscard]] std::size_t size() const { return targets.size(); }
  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return std::span(rows).subspan(index * axes(), axes());
  }
  void add(std::span<const double> new_row, double target) {
    rows.insert(rows.end(), new_row.begin(), new_row.end());
    targets.push_back(target);
  }
};

// A new position on one axis. A Move is how one row differs from another, and names each axis at most once.
struct AxisChange {
  std::size_t axis = 0;
  double position = 0;
};
using Move = std::vector<AxisChange>;

// What a model expects of the target at one row.
struct Prediction {
  double mean = 0;
  double sd = 0;
};

}  // namespace trimtab
