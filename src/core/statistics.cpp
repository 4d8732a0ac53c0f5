#include "core/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/random.h"

namespace trimtab {
namespace {

// The probability that |t| is below sqrt(degrees) * tan(angle), as a finite series.
double central_probability(double angle, std::int64_t degrees) {
  const double cosine = std::cos(angle);
  const bool is_odd = degrees % 2 == 1;
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (std::int64_t power = is_odd ? 1 : 0; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return is_odd ? (angle + (std::sin(angle) * sum)) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

}  // namespace

Scatter Scatter::of(std::span<const double> values) {
  const double mean = mean_of(values);
  Scatter scatter{.degrees = std::max<std::int64_t>(0, std::ssize(values) - 1)};
  for (const double value : values) scatter.squares += (value - mean) * (value - mean);
  return scatter;
}

Scatter Scatter::capped(std::int64_t most_degrees) const {
  return degrees <= most_degrees ? *this : Scatter{variance() * static_cast<double>(most_degrees), most_degrees};
}

Scatter& Scatter::operator+=(const Scatter& other) {
  squares += other.squares;
  degrees += other.degrees;
  return *this;
}

double mean_of(std::span<const double> values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  if (std::ranges::count(values, values.front()) == std::ssize(values)) return values.front();
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double student_t_quantile(double probability, std::int64_t degrees) {
  constexpr std::int64_t kNearlyNormal = 100;
  constexpr int kBisections = 40;
  if (degrees > kNearlyNormal) {
    const double z = normal_quantile(probability);
    return z * (1 + (((z * z) + 1) / (4 * static_cast<double>(degrees))));
  }
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int round = 0; round < kBisections; ++round) {
    const double middle = (low + high) / 2;
    (central_probability(middle, degrees) < std::abs((2 * probability) - 1) ? low : high) = middle;
  }
  return std::copysign(std::sqrt(static_cast<double>(degrees)) * std::tan(low), probability - 0.5);
}

}  // namespace trimtab
