#pragma once
#include <cstddef>
#include <cstdint>

namespace trimtab {

// A SplitMix64 stream. Unlike <random>'s distributions, it gives the same numbers with every standard library.
class Random {
 public:
  // Different streams of one seed are independent. With a trial's number as the stream, no draw depends on earlier
  // trials.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed + kGamma) ^ stream)) {}

  std::uint64_t bits() { return mix(state_ += kGamma); }
  // A number in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1.0p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  // An index in [0, count).
  std::size_t below(std::size_t count) { return bits() % count; }
  bool chance(double probability) { return uniform() < probability; }
  double normal();

  // Scrambles the bits of a number, one to one.
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

 private:
  static constexpr std::uint64_t kGamma = 0x9e3779b97f4a7c15U;
  std::uint64_t state_;
};

double normal_cdf(double z);
// The inverse of normal_cdf, finite even at 0 and 1.
double normal_quantile(double probability);

}  // namespace trimtab
