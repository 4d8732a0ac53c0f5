#pragma once
// Whether a sweep's trials really compared each parameter's values, which a model of their results cannot tell.
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/cube.h"

namespace trimtab {

// A finished trial's position, and how it ended.
struct TriedPoint {
  // kCompleted and kStoppedEarly have a usable result.
  enum class Outcome : std::uint8_t { kCompleted, kStoppedEarly, kDiverged, kFailed };

  Row row;
  Outcome outcome = Outcome::kCompleted;
  std::int64_t step = 0;
};

// How well the trials compared the values of one parameter.
struct Coverage {
  bool is_compared = true;
  bool varies = true;              // whether the usable results have more than one value of the parameter
  std::optional<double> constant;  // the parameter's position, if all usable results share one
  std::string note;                // why the parameter, or some of its values, was not compared; else empty
};

// Returns one entry for each axis of the cube. That of a first share speaks for all of them.
std::vector<Coverage> coverage_of(const Cube& cube, std::span<const TriedPoint> trials);

}  // namespace trimtab
