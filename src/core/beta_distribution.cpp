#include "core/beta_distribution.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace trimtab {
namespace {

// std::lgamma writes to a global variable, and searchers run on threads of their own.
double logarithm_of_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// The continued fraction of DLMF 8.17.22, by Lentz's method. It converges fast where x is below the mean.
double lower_beta_tail(double x, double a, double b) {
  constexpr int kMostTerms = 10'000;
  const auto nonzero = [](double number) { return std::abs(number) < 1e-300 ? 1e-300 : number; };
  double fraction = 1;
  double upper = 1;
  double lower = 0;
  for (int term = 1; term <= kMostTerms; ++term) {
    const double half = std::floor(term / 2.0);
    const double factor = term % 2 == 0 ? half * (b - half) : -(a + half) * (a + b + half);
    const double numerator = factor * x / ((a + term - 1) * (a + term));
    lower = 1 / nonzero(1 + (numerator * lower));
    upper = nonzero(1 + (numerator / upper));
    fraction *= upper * lower;
    if (std::abs((upper * lower) - 1) < 1e-15) break;
  }
  const double log_beta = logarithm_of_gamma(a) + logarithm_of_gamma(b) - logarithm_of_gamma(a + b);
  return std::exp((a * std::log(x)) + (b * std::log1p(-x)) - log_beta) / (a * fraction);
}

}  // namespace

double beta_cdf(double x, double a, double b) {
  if (x <= 0 || x >= 1) return x <= 0 ? 0 : 1;
  return x < (a + 1) / (a + b + 2) ? lower_beta_tail(x, a, b) : 1 - lower_beta_tail(1 - x, b, a);
}

// Positive doubles are ordered as their bits are, so bisecting the bits finds even a tiny quantile to its last digit.
double beta_quantile(double probability, double a, double b) {
  std::uint64_t below = 0;
  auto above = std::bit_cast<std::uint64_t>(1.0);
  while (above - below > 1) {
    const std::uint64_t middle = below + ((above - below) / 2);
    (beta_cdf(std::bit_cast<double>(middle), a, b) < probability ? below : above) = middle;
  }
  return std::bit_cast<double>(above);
}

}  // namespace trimtab
