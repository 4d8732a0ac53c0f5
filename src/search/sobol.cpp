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
// be had without those before it. Under rules, only the allowed points of the sequence are counted.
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

  // Where allowed points are rare, the sequence spreads them no better than chance does, so they are drawn instead.
  std::optional<Point> propose(TrialId id, Random& random) override {
    constexpr std::int64_t kMostScannedPerTrial = 64;
    const Space& space = cube_.space();
    if (space.rules().empty()) return point_at(id);
    const std::int64_t end = (id + 1) * kMostScannedPerTrial;
    for (; std::ssize(allowed_) <= id && scanned_ < end; ++scanned_) {
      if (space.allows(point_at(scanned_))) allowed_.push_back(scanned_);
    }
    const std::int64_t number = id < std::ssize(allowed_) ? allowed_[static_cast<std::size_t>(id)] : end;
    return number < end ? point_at(number) : space.sample(random);
  }

 private:
  [[nodiscard]] Point point_at(std::int64_t number) const {
    Row row(cube_.size());
    Random keys(~seed_);
    for (std::size_t axis = 0; axis < row.size(); ++axis) {
      std::uint32_t value = 0;
      for (unsigned bit = 0; bit < kBits - 1; ++bit) {
        if (((static_cast<std::uint64_t>(number) >> bit) & 1U) != 0) value ^= directions_[(bit * row.size()) + axis];
      }
      row[axis] = cube_.position(axis, (scramble(value, keys.bits()) + 0.5) * 0x1.0p-32);
    }
    return cube_.to_point(row);
  }

  const Cube& cube_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> directions_;  // for each bit of the trial's number, one for each axis
  std::vector<std::int64_t> allowed_;      // the allowed points among the first `scanned_`
  std::int64_t scanned_ = 0;
};

}  // namespace

Algorithm sobol_algorithm() {
  return {.schema = {.name = "sobol", .help = "random points that cover the space evenly", .several_objectives = true},
          .make = make_strategy<SobolSearch>};
}

}  // namespace trimtab
