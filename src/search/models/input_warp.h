#pragma once
#include <cmath>

namespace trimtab {

// Input warping for a Gaussian process (as in Snoek et al. 2014): a rising, exponential map of [0, 1] onto itself,
// whose slope grows by the factor exp(amount) from one end to the other.
class InputWarp {
 public:
  explicit InputWarp(double amount) : amount_(amount), scale_(is_slight() ? 0 : 1 / std::expm1(amount)) {}

  [[nodiscard]] double operator()(double position) const {
    return is_slight() ? position + (amount_ * derivative(position, position))
                       : std::expm1(amount_ * position) * scale_;
  }

  // The derivative by the amount, given a position and its warped value.
  [[nodiscard]] double derivative(double position, double warped) const {
    return is_slight() ? position * (position - 1) / 2 : ((position - warped) * scale_) + (warped * (position - 1));
  }

 private:
  // The exact forms are 0 / 0 at an amount of 0.
  [[nodiscard]] bool is_slight() const { return std::abs(amount_) < 1e-6; }

  double amount_;
  double scale_;
};

}  // namespace trimtab
