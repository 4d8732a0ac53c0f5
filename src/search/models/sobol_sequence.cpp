#include "search/models/sobol_sequence.h"

#include <algorithm>
#include <boost/random/sobol.hpp>

#include "core/random.h"

namespace trimtab {
namespace {

constexpr unsigned kBits = 32;

// Flips each bit or not, depending on the key and the bits above it.
std::uint32_t scramble(std::uint32_t value, std::uint64_t key) {
  std::uint32_t flips = 0;
  for (unsigned depth = 0; depth < kBits; ++depth) {
    const std::uint64_t path = (std::uint64_t{value} | (std::uint64_t{1} << kBits)) >> (kBits - depth);
    flips = (flips << 1U) | static_cast<std::uint32_t>(Random::mix(key ^ path) & 1U);
  }
  return value ^ flips;
}

}  // namespace

SobolSequence::SobolSequence(std::size_t dimensions, std::uint64_t seed) : dimensions_(dimensions), seed_(seed) {
  const std::size_t tabled = std::clamp<std::size_t>(dimensions, 1, boost::random::default_sobol_table::max_dimension);
  boost::random::sobol_engine<std::uint32_t, kBits> engine(tabled);
  std::vector<std::uint32_t> point(tabled);
  for (unsigned bit = 0; bit < kBits - 1; ++bit) {
    // Boost counts in Gray code and leaves out the origin, so its point 2^(bit+1) - 2 is this bit's direction.
    engine.seed((std::uint32_t{2} << bit) - 2);
    engine.generate(point.begin(), point.end());
    for (std::size_t axis = 0; axis < dimensions; ++axis) directions_.push_back(point[axis % tabled]);
  }
}

std::vector<double> SobolSequence::at(std::uint64_t index) const {
  std::vector<double> point(dimensions_);
  Random keys(~seed_);
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    std::uint32_t value = 0;
    for (unsigned bit = 0; bit < kBits - 1; ++bit) {
      if (((index >> bit) & 1U) != 0) value ^= directions_[(bit * dimensions_) + axis];
    }
    point[axis] = (scramble(value, keys.bits()) + 0.5) * 0x1.0p-32;
  }
  return point;
}

}  // namespace trimtab
