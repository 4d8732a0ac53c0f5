#include <algorithm>
#include <boost/random/sobol.hpp>

#include "search/strategy.h"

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

// Quasi-random search: trial n gets point n of Sobol's low-discrepancy sequence, with Owen's scrambling. Any point can
// be had without those before it.
class SobolSearch final : public Strategy {
 public:
  explicit SobolSearch(const StrategySetup& setup) : cube_(setup.history.cube()), seed_(setup.problem.seed) {
    const auto tabled = std::clamp<std::size_t>(cube_.size(), 1, boost::random::default_sobol_table::max_dimension);
    boost::random::sobol_engine<std::uint32_t, kBits> engine(tabled);
    std::vector<std::uint32_t> point(tabled);
    for (unsigned bit = 0; bit < kBits - 1; ++bit) {
      // Boost counts in Gray code and leaves out the origin, so its point 2^(bit+1) - 2 is this bit's direction.
      engine.seed((std::uint32_t{2} << bit) - 2);
      engine.generate(point.begin(), point.end());
      for (std::size_t axis = 0; axis < cube_.size(); ++axis) directions_.push_back(point[axis % tabled]);
    }
  }

  std::optional<Point> propose(TrialId id, Random& /*random*/) override {
    Row row(cube_.size());
    Random keys(~seed_);
    for (std::size_t axis = 0; axis < row.size(); ++axis) {
      std::uint32_t value = 0;
      for (unsigned bit = 0; bit < kBits - 1; ++bit) {
        if (((static_cast<std::uint64_t>(id) >> bit) & 1U) != 0) value ^= directions_[(bit * row.size()) + axis];
      }
      row[axis] = cube_.position(axis, (scramble(value, keys.bits()) + 0.5) * 0x1.0p-32);
    }
    return cube_.to_point(row);
  }

 private:
  const Cube& cube_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> directions_;  // for each bit of the trial's number, one for each axis
};

}  // namespace

Algorithm sobol_algorithm() {
  return {.schema = {.name = "sobol", .help = "random points that cover the space evenly", .several_objectives = true},
          .make = make_strategy<SobolSearch>};
}

}  // namespace trimtab
