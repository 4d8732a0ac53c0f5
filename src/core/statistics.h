#pragma once
// The few statistics that repeated runs need.
#include <cstdint>
#include <span>

namespace trimtab {

// A sum of squared deviations with its degrees of freedom. Adding two pools their variances.
struct Scatter {
  double squares = 0;
  std::int64_t degrees = 0;

  // The scatter of the values about their mean.
  static Scatter of(std::span<const double> values);

  // 0 without a degree of freedom.
  [[nodiscard]] double variance() const { return degrees > 0 ? squares / static_cast<double>(degrees) : 0; }
  // The same variance, with at most so many degrees of freedom.
  [[nodiscard]] Scatter capped(std::int64_t most_degrees) const;
  Scatter& operator+=(const Scatter& other);
};

// Equal values give exactly that value. NaN for no values.
double mean_of(std::span<const double> values);

// The quantile of Student's t distribution, for a probability strictly between 0 and 1 and at least one degree.
double student_t_quantile(double probability, std::int64_t degrees);

}  // namespace trimtab
