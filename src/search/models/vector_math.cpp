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

// exp(x) for x from -700 to 0, to fourteen digits.
inline double exp_negative(double x) {
  constexpr double kRounder = 0x1.8p52;
  const double power = x * std::numbers::log2e;
  const double rounded = power + kRounder;
  const double rest = (power - (rounded - kRounder)) * std::numbers::ln2;
  // Taylor's series, grouped so that few operations wait for one another.
  const double square = rest * rest;
  const double fourth = square * square;
  const double low = (1 + rest) + (square * ((1.0 / 2) + (rest * (1.0 / 6))));
  const double middle = ((1.0 / 24) + (rest * (1.0 / 120))) + (square * ((1.0 / 720) + (rest * (1.0 / 5040))));
  const double high =
      ((1.0 / 40320) + (rest * (1.0 / 362880))) + (square * ((1.0 / 3628800) + (rest * (1.0 / 39916800))));
  const double series = low + (fourth * (middle + (fourth * high)));
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(series) + (std::bit_cast<std::uint64_t>(rounded) << 52U));
}

// A Matern kernel's argument. The bound has a loop of its own, since g++ makes it a branch in any longer one.
inline Block reaches_of(const Block& squares) {
  Block reaches;
  for (std::size_t lane = 0; lane < kBlock; ++lane) {
    const double reach = std::sqrt(5 * squares[lane]);
    reaches[lane] = reach < 200 ? reach : 200;
  }
  return reaches;
}

inline double gap(double one, double other, double weight) {
  const double square = (one - other) * (one - other);
  return weight * (square < 1 ? square : 1);
}

inline Block covariances_from(const Block& squares, const Block& singles, const Covariance& kernel) {
  Block result;
  const Block reaches = reaches_of(squares);
  for (std::size_t lane = 0; lane < kBlock; ++lane) {
    const double reach = reaches[lane];
    const double matern = (1 + reach + (squares[lane] * (5.0 / 3))) * exp_negative(-reach);
    result[lane] = (kernel.joint * matern) + (kernel.additive * singles[lane]) + kernel.bias;
  }
  return result;
}

}  // namespace

TRIMTAB_VECTORISED void add_log_gaussians(std::span<float> sums, const float* centres, float at, float sharpness,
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

TRIMTAB_VECTORISED void eliminate(double* block, Strided factors, Strided blocks, std::size_t count, double scale) {
  Block sums{};
  for (std::size_t index = 0; index < count; ++index) {
    const double factor = factors.first[index * factors.stride];
    const double* other = blocks.first + (index * blocks.stride);
    for (std::size_t lane = 0; lane < kBlock; ++lane) sums[lane] += factor * other[lane];
  }
  for (std::size_t lane = 0; lane < kBlock; ++lane) block[lane] = (block[lane] - sums[lane]) * scale;
}

TRIMTAB_VECTORISED Block sum_squares(Strided blocks, std::size_t count) {
  Block sums{};
  for (std::size_t index = 0; index < count; ++index) {
    const double* block = blocks.first + (index * blocks.stride);
    for (std::size_t lane = 0; lane < kBlock; ++lane) sums[lane] += block[lane] * block[lane];
  }
  return sums;
}

TRIMTAB_VECTORISED void covariances(double* out, const Covariance& kernel, const double* point, Strided others) {
  Block squares{};
  Block singles{};
  for (std::size_t axis = 0; axis < kernel.weights.size(); ++axis) {
    const double* other = others.first + (axis * others.stride);
    for (std::size_t lane = 0; lane < kBlock; ++lane) {
      const double term = gap(point[axis], other[lane], kernel.weights[axis]);
      squares[lane] += term;
      singles[lane] += 1 / (1 + term);
    }
  }
  std::ranges::copy(covariances_from(squares, singles, kernel), out);
}

TRIMTAB_VECTORISED double weighted_covariances(std::span<const double> factors, const Covariance& kernel,
                                               const double* point, Strided others) {
  Block sums{};
  for (std::size_t start = 0; start < factors.size(); start += kBlock) {
    Block block;
    covariances(block.data(), kernel, point, {others.first + start, others.stride});
    for (std::size_t lane = 0; lane < kBlock; ++lane) sums[lane] += factors[start + lane] * block[lane];
  }
  for (std::size_t half = kBlock / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half; ++lane) sums[lane] += sums[half + lane];
  }
  return sums[0];
}

TRIMTAB_VECTORISED void add_axis_terms(AxisSums& sums, double at, const double* others, double weight, double sign) {
  AxisSums result;  // a separate copy, because `sums` could alias `others`
  for (std::size_t lane = 0; lane < kBlock; ++lane) {
    const double term = gap(at, others[lane], weight);
    result.squares[lane] = sums.squares[lane] + (sign * term);
    result.singles[lane] = sums.singles[lane] + (sign / (1 + term));
  }
  sums = result;
}

TRIMTAB_VECTORISED Block covariances_of(const AxisSums& sums, const Covariance& kernel) {
  Block squares;  // taking terms out again can leave a sum just below 0
  for (std::size_t lane = 0; lane < kBlock; ++lane) squares[lane] = std::abs(sums.squares[lane]);
  return covariances_from(squares, sums.singles, kernel);
}

TRIMTAB_VECTORISED void add_covariance_slopes(std::span<Block> sums, const Block& factors, const Covariance& kernel,
                                              WithDerivatives<const double*> points, WithDerivatives<Strided> blocks) {
  const double* point = points.at;
  const Strided others = blocks.at;
  const std::size_t axes = kernel.weights.size();
  Block squares{};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double* other = others.first + (axis * others.stride);
    for (std::size_t lane = 0; lane < kBlock; ++lane)
      squares[lane] += gap(point[axis], other[lane], kernel.weights[axis]);
  }
  Block joint;
  Block joint_slope;
  Block additive;
  const Block reaches = reaches_of(squares);
  for (std::size_t lane = 0; lane < kBlock; ++lane) {
    const double reach = reaches[lane];
    const double decay = factors[lane] * kernel.joint * exp_negative(-reach);
    joint[lane] = (1 + reach + (squares[lane] * (5.0 / 3))) * decay;
    joint_slope[lane] = (-5.0 / 6) * (1 + reach) * decay;
    additive[lane] = factors[lane] * kernel.additive;
  }
  Block singles{};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double* other = others.first + (axis * others.stride);
    const double at = point[axis];
    const double weight = kernel.weights[axis];
    const double* other_derivative = blocks.derivative.first + (axis * blocks.derivative.stride);
    const double derivative = points.derivative[axis];
    Block by_weight = sums[axis];
    Block by_warp = sums[axes + axis];
    for (std::size_t lane = 0; lane < kBlock; ++lane) {
      const double term = gap(at, other[lane], weight);
      const double single = 1 / (1 + term);
      singles[lane] += single;
      const double slope = joint_slope[lane] - (additive[lane] * single * single);
      by_weight[lane] += term * slope;
      by_warp[lane] += (2 * weight) * (at - other[lane]) * (derivative - other_derivative[lane]) * slope;
    }
    sums[axis] = by_weight;
    sums[axes + axis] = by_warp;
  }
  for (std::size_t lane = 0; lane < kBlock; ++lane) sums[2 * axes][lane] += joint[lane];
  for (std::size_t lane = 0; lane < kBlock; ++lane) sums[(2 * axes) + 1][lane] += additive[lane] * singles[lane];
}

}  // namespace trimtab::vector_math
