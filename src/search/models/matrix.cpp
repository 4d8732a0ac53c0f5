#include "search/models/matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trimtab {

Matrix::Matrix(std::size_t size, double diagonal) : size_(size), cells_(size * size) {
  for (std::size_t index = 0; index < size; ++index) at(index, index) = diagonal;
}

void Matrix::scale(double factor) { cells_ = scaled(std::move(cells_), factor); }

void Matrix::add_outer(std::span<const double> vector, double weight) {
  for (std::size_t row = 0; row < size_; ++row) {
    for (std::size_t column = 0; column < size_; ++column) at(row, column) += weight * vector[row] * vector[column];
  }
}

std::vector<double> Matrix::times(std::span<const double> vector) const {
  std::vector<double> product(size_);
  for (std::size_t row = 0; row < size_; ++row)
    product[row] = dot(std::span(cells_).subspan(row * size_, size_), vector);
  return product;
}

Matrix Matrix::cholesky() const {
  Matrix lower(size_, 0);
  const std::span<const double> done = lower.cells_;
  for (std::size_t row = 0; row < size_; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const double rest =
          at(row, column) - dot(done.subspan(row * size_, column), done.subspan(column * size_, column));
      lower.at(row, column) =
          column < row ? rest / lower.at(column, column) : std::sqrt(std::max({rest, 1e-12 * at(row, row), 1e-200}));
    }
  }
  return lower;
}

std::vector<double> Matrix::solve_lower(std::vector<double> vector) const {
  for (std::size_t row = 0; row < size_; ++row) {
    vector[row] = (vector[row] - dot(std::span(cells_).subspan(row * size_, row), vector)) / at(row, row);
  }
  return vector;
}

double dot(std::span<const double> one, std::span<const double> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

std::vector<double> plus_scaled(std::vector<double> sum, double factor, std::span<const double> term) {
  for (std::size_t index = 0; index < sum.size(); ++index) sum[index] += factor * term[index];
  return sum;
}

std::vector<double> scaled(std::vector<double> vector, double factor) {
  for (double& component : vector) component *= factor;
  return vector;
}

}  // namespace trimtab
