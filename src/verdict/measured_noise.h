#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "verdict/evidence.h"

namespace trimtab::verdict {

// How much the runs of one point differ, pooled over the leading points.
struct MeasuredNoise {
  double sd = 0;             // of one run; where runs are paired, without what all points share on a fold
  std::int64_t degrees = 0;  // the degrees of freedom of `sd`
  std::int64_t runs = 0;     // how many runs it rests on
  bool is_paired = false;
};

// Nullopt unless some point of the better half has two runs. Poor points are often far noisier, and are left out.
std::optional<MeasuredNoise> measure_noise(const Evidence& evidence);

// The first point's loss less the second's, on each seed or fold that both have run.
std::vector<double> paired_differences(const PointResults& point, const PointResults& other);

}  // namespace trimtab::verdict
