#include "core/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trimtab {

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double normal_quantile(double probability) {
  const double tail = std::max(std::min(probability, 1 - probability), 1e-12);
  // Abramowitz and Stegun 26.2.22 is good to 3e-3, and each of Halley's steps triples the digits.
  const double t = std::sqrt(-2 * std::log(tail));
  double z = ((2.30753 + (0.27061 * t)) / (1 + (t * (0.99229 + (0.04481 * t))))) - t;
  for (int round = 0; round < 2; ++round) {
    const double miss = (normal_cdf(z) - tail) * std::sqrt(2 * std::numbers::pi) * std::exp(z * z / 2);
    z -= miss / (1 + (z * miss / 2));
  }
  return probability < 0.5 ? z : -z;
}

}  // namespace trimtab
