#pragma once
#include <cstddef>
#include <span>

// The inner loops of the models. Each is compiled for several instruction sets, of which one is chosen when the
// program loads. Sums are taken in a fixed order, so all give the same bits.
namespace trimtab::vector_math {

// The lengths of float spans are multiples of this.
constexpr std::size_t kFloatLanes = 16;

// sums[i] += peak - ((centres[i] - at) * sharpness)^2, except where the centre is NaN.
void add_log_bells(std::span<float> sums, const float* centres, float at, float sharpness, float peak);
// sums[i] += same if centres[i] is `at`, and otherwise += different, except where the centre is NaN.
void add_log_matches(std::span<float> sums, const float* centres, float at, float same, float different);
// log(sum(exp(terms))), of terms that are finite.
double log_sum_exp(std::span<const float> terms);

}  // namespace trimtab::vector_math
