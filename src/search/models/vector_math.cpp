#include "search/models/vector_math.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#if defined(__x86_64__) && defined(__GLIBC__)
#define TRIMTAB_VECTORISED [[gnu::target_clones("avx512f", "avx2", "default"), gnu::flatten]]
#else
#define TRIMTAB_VECTORISED
#endif

namespace trimtab::vector_math {
namespace {

// exp(x) for x <= 0, to four digits.
inline float rough_exp(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest whole number in the lowest bits
  const float power = (x < -80 ? -80 : x) * std::numbers::log2e_v<float>;
  const float rounded = power + kRounder;
  const float rest = (power - (rounded - kRounder)) * std::numbers::ln2_v<float>;
  const float series = 1 + (rest * (1 + (rest * (0.5F + (rest * ((1.0F / 6) + (rest * (1.0F / 24))))))));
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(series) + (std::bit_cast<std::uint32_t>(rounded) << 23U));
}

}  // namespace

TRIMTAB_VECTORISED void add_log_bells(std::span<float> sums, const float* centres, float at, float sharpness,
                                      float peak) {
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const float distance = (centres[index] - at) * sharpness;
    const float term = peak - (distance * distance);
    sums[index] += std::isnan(term) ? 0 : term;
  }
}

TRIMTAB_VECTORISED void add_log_matches(std::span<float> sums, const float* centres, float at, float same,
                                        float different) {
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const float term = centres[index] == at ? same : different;
    sums[index] += std::isnan(centres[index]) ? 0 : term;
  }
}

TRIMTAB_VECTORISED double log_sum_exp(std::span<const float> terms) {
  std::array<float, kFloatLanes> lanes{};
  lanes.fill(terms[0]);
  for (std::size_t start = 0; start < terms.size(); start += kFloatLanes) {
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kFloatLanes; ++lane) {
      lanes[lane] = terms[start + lane] > lanes[lane] ? terms[start + lane] : lanes[lane];
    }
  }
  const float largest = *std::ranges::max_element(lanes);
  lanes.fill(0);
  for (std::size_t start = 0; start < terms.size(); start += kFloatLanes) {
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kFloatLanes; ++lane) lanes[lane] += rough_exp(terms[start + lane] - largest);
  }
  double sum = 0;
  for (const float lane : lanes) sum += lane;
  return largest + std::log(sum);
}

}  // namespace trimtab::vector_math
