#pragma once
#include <cstddef>
#include <span>
#include <vector>

namespace trimtab {

// A small square matrix: the covariance of a normal distribution over a cube's axes.
class Matrix {
 public:
  Matrix(std::size_t size, double diagonal);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] double at(std::size_t row, std::size_t column) const { return cells_[(row * size_) + column]; }
  [[nodiscard]] double& at(std::size_t row, std::size_t column) { return cells_[(row * size_) + column]; }

  void scale(double factor);
  // Adds weight * vector * vector'.
  void add_outer(std::span<const double> vector, double weight);
  [[nodiscard]] std::vector<double> times(std::span<const double> vector) const;

  // The lower triangular L with L L' = this matrix. Where that is not positive definite, pivots are raised.
  [[nodiscard]] Matrix cholesky() const;
  // For a lower triangular matrix: the x with this * x = vector.
  [[nodiscard]] std::vector<double> solve_lower(std::vector<double> vector) const;

 private:
  std::size_t size_;
  std::vector<double> cells_;
};

// `other` may be the longer one.
double dot(std::span<const double> one, std::span<const double> other);
// sum + factor * term
std::vector<double> plus_scaled(std::vector<double> sum, double factor, std::span<const double> term);
std::vector<double> scaled(std::vector<double> vector, double factor);

}  // namespace trimtab
