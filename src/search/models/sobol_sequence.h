#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace trimtab {

// Sobol's low-discrepancy sequence with Owen's scrambling. Any point can be had without those before it.
class SobolSequence {
 public:
  SobolSequence(std::size_t dimensions, std::uint64_t seed);

  // Coordinates in (0, 1).
  [[nodiscard]] std::vector<double> at(std::uint64_t index) const;

 private:
  std::size_t dimensions_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> directions_;  // for each bit of the index, one for each dimension
};

}  // namespace trimtab
