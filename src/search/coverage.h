#pragma once
// Whether a sweep's trials really compared each parameter's values, which a model of their results cannot tell.
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/cube.h"

namespace trimtab {

struct TriedPoint {
  // The first two have a usable result.
  enum class Outcome : std::uint8_t { kCompleted, kStoppedEarly, kDiverged, kFailed };

  Row row;
  Outcome outcome = Outcome::kCompleted;
  std::int64_t step = 0;
};

struct Coverage {
  bool is_compared = true;
  bool varies = true;              // among the usable results
  std::optional<double> constant;  // its position in all the usable results that have it, if that is the same
  std::string note;                // why it was not compared, or which of its values were not; else empty
};

// One for each axis of the cube.
std::vector<Coverage> coverage_of(const Cube& cube, std::span<const TriedPoint> trials);

}  // namespace trimtab
