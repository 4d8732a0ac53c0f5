#pragma once
#include <array>
#include <cstddef>
#include <span>

// The inner loops of the models. Each is compiled for several instruction sets, of which one is chosen when the
// program loads. Sums are taken in a fixed order, so all give the same bits.
namespace trimtab::vector_math {

// The lengths of float spans are multiples of this.
constexpr std::size_t kFloatLanes = 16;

// sums[i] += peak - ((centres[i] - at) * sharpness)^2, except where the centre is NaN.
void add_log_gaussians(std::span<float> sums, const float* centres, float at, float sharpness, float peak);
// sums[i] += same if centres[i] is `at`, and otherwise += different, except where the centre is NaN.
void add_log_matches(std::span<float> sums, const float* centres, float at, float same, float different);
// log(sum(exp(terms))), of terms that are finite.
double log_sum_exp(std::span<const float> terms);

// Matrices of doubles are worked on in blocks of this many columns.
constexpr std::size_t kBlock = 32;
using Block = std::array<double, kBlock>;

// Items that lie `stride` doubles apart: single numbers, or the blocks in one column of a matrix.
struct Strided {
  const double* first = nullptr;
  std::size_t stride = 1;
};

// block = (block - the sum over k < count of factors[k] * blocks[k]) * scale: the step of a triangular solve.
void eliminate(double* block, Strided factors, Strided blocks, std::size_t count, double scale);
// The sum over k < count of the squares of blocks[k].
Block sum_squares(Strided blocks, std::size_t count);

// With t[d] = weights[d] * min(difference along d, 1)^2, the covariance of two points is
//   joint * matern52(sqrt(sum of t)) + additive * sum of 1 / (1 + t[d]) + bias.
struct Covariance {
  std::span<const double> weights;
  double joint = 1;
  double additive = 0;
  double bias = 0;
};

// The covariances of `point` with a block of others, which has one item for each dimension.
void covariances(double* out, const Covariance& kernel, const double* point, Strided others);
// The sum of the covariances of `point` with whole blocks of others, each times its factor.
double weighted_covariances(std::span<const double> factors, const Covariance& kernel, const double* point,
                            Strided others);

// The two sums over the axes in Covariance's formula, for a block of points.
struct AxisSums {
  Block squares{};
  Block singles{};
};
// Adds `sign` times one axis's terms.
void add_axis_terms(AxisSums& sums, double at, const double* others, double weight, double sign);
Block covariances_of(const AxisSums& sums, const Covariance& kernel);

// Positions, and their derivatives by the warp of each axis.
template <typename Positions>
struct WithDerivatives {
  Positions at;
  Positions derivative;
};

// Adds to `sums` the derivatives of the covariances, times `factors`. In order: by the logarithm of each weight, by
// each axis's warp, and by the logarithms of `joint` and of `additive`.
void add_covariance_slopes(std::span<Block> sums, const Block& factors, const Covariance& kernel,
                           WithDerivatives<const double*> points, WithDerivatives<Strided> blocks);

}  // namespace trimtab::vector_math
