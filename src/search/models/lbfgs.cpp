#include "search/models/lbfgs.h"

#include <algorithm>
#include <cmath>

#include "search/models/matrix.h"

namespace trimtab {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kMemory = 8;
constexpr double kLongestStep = 2;

// One past iteration, from which the curvature is estimated.
struct Step {
  Vector move;
  Vector gradient_change;
  double curvature = 0;
};

// The two-loop recursion: the inverse Hessian that these steps imply, times the gradient.
Vector uphill(Vector direction, const std::vector<Step>& steps) {
  Vector shares(steps.size());
  for (std::size_t index = steps.size(); index-- > 0;) {
    shares[index] = dot(steps[index].move, direction) / steps[index].curvature;
    direction = plus_scaled(std::move(direction), -shares[index], steps[index].gradient_change);
  }
  const double scale =
      steps.empty() ? 0.5 : steps.back().curvature / dot(steps.back().gradient_change, steps.back().gradient_change);
  direction = scaled(std::move(direction), scale);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const double excess = shares[index] - (dot(steps[index].gradient_change, direction) / steps[index].curvature);
    direction = plus_scaled(std::move(direction), excess, steps[index].move);
  }
  return direction;
}

}  // namespace

Vector minimize(const SmoothFunction& function, Vector start, int calls, double tolerance) {
  Vector gradient(start.size());
  Vector next_gradient(start.size());
  double value = function(start, gradient);
  std::vector<Step> steps;
  double trust = 1;
  while (std::isfinite(value) && --calls > 0) {
    const Vector direction = uphill(gradient, steps);
    double longest = kLongestStep;
    for (const double component : direction) longest = std::max(longest, std::abs(component));
    Vector next = plus_scaled(start, -trust * kLongestStep / longest, direction);
    const double next_value = function(next, next_gradient);
    if (!std::isfinite(next_value) || next_value > value) {
      trust *= 0.3;
      continue;
    }
    Step step{.move = plus_scaled(next, -1, start), .gradient_change = plus_scaled(next_gradient, -1, gradient)};
    step.curvature = dot(step.move, step.gradient_change);
    if (step.curvature > 1e-10) steps.push_back(std::move(step));
    if (steps.size() > kMemory) steps.erase(steps.begin());
    start = std::move(next);
    if (value - next_value < tolerance * trust) break;
    value = next_value;
    gradient.swap(next_gradient);
    trust = 1;
  }
  return start;
}

}  // namespace trimtab
