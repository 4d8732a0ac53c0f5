#include "search/models/mixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/models/transformed.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostComponents = 6;
constexpr int kRounds = 8;
// Each covariance is estimated as if from one more row with this variance.
constexpr double kPriorVariance = 0.03;
// The prior takes this many rows from each component.
constexpr double kSparsity = 1;

std::size_t draw_index(std::span<const double> weights, Random& random) {
  double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t index = 0;
  for (; index + 1 < weights.size() && left >= weights[index]; ++index) left -= weights[index];
  return index;
}

}  // namespace

GaussianMixture::GaussianMixture(const Cube& cube, std::span<const Row> rows, Random& random) : cube_(&cube) {
  for (std::size_t axis = 0; axis < cube.size(); ++axis)
    (cube.categories()[axis] == 0 ? ordered_ : categorical_).push_back(axis);
  const std::vector<double> whole = {1};
  for (std::size_t count = std::clamp<std::size_t>(rows.size() / 3, 1, kMostComponents); count > 0; --count) {
    components_.push_back(estimate(rows.subspan(random.below(rows.size()), 1), whole));
  }
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::vector<double>> memberships(components_.size());
    for (const Row& row : rows) {
      const double total = log_density(row);
      for (std::size_t index = 0; index < components_.size(); ++index) {
        memberships[index].push_back(std::exp(log_term(components_[index], row) - total));
      }
    }
    components_.clear();
    double total = 0;
    for (const std::vector<double>& members : memberships) {
      const double weight = std::accumulate(members.begin(), members.end(), 0.0) - kSparsity;
      if (weight <= 0 && memberships.size() > 1) continue;
      components_.push_back(estimate(rows, members));
      total += components_.back().weight = std::max(weight, 1e-6);
    }
    for (Component& component : components_) component.weight /= total;
  }
}

std::vector<double> GaussianMixture::ordered_part(std::span<const double> row) const {
  return transformed(ordered_, [row](std::size_t axis) { return std::isnan(row[axis]) ? 0.5 : row[axis]; });
}

GaussianMixture::Component GaussianMixture::estimate(std::span<const Row> rows,
                                                     std::span<const double> memberships) const {
  const double count = std::accumulate(memberships.begin(), memberships.end(), 0.0);
  std::vector<double> mean(ordered_.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    mean = plus_scaled(std::move(mean), memberships[index] / count, ordered_part(rows[index]));
  }
  Matrix scatter(ordered_.size(), kPriorVariance);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    scatter.add_outer(plus_scaled(ordered_part(rows[index]), -1, mean), memberships[index]);
  }
  scatter.scale(1 / (count + 1));
  Component component{.weight = 1, .mean = std::move(mean), .root = scatter.cholesky()};
  for (std::size_t index = 0; index < ordered_.size(); ++index)
    component.log_peak -= std::log(component.root.at(index, index));
  for (const std::size_t axis : categorical_) {
    const std::size_t categories = cube_->categories()[axis];
    std::vector<double> counts(categories, 1 / static_cast<double>(categories));
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!std::isnan(rows[index][axis])) counts[static_cast<std::size_t>(rows[index][axis])] += memberships[index];
    }
    component.shares.push_back(scaled(counts, 1 / std::accumulate(counts.begin(), counts.end(), 0.0)));
  }
  return component;
}

double GaussianMixture::log_term(const Component& component, std::span<const double> row) const {
  const std::vector<double> whitened = component.root.solve_lower(plus_scaled(ordered_part(row), -1, component.mean));
  double term = std::log(component.weight) + component.log_peak - (dot(whitened, whitened) / 2);
  for (std::size_t index = 0; index < categorical_.size(); ++index) {
    const double category = row[categorical_[index]];
    if (!std::isnan(category)) term += std::log(component.shares[index][static_cast<std::size_t>(category)]);
  }
  return term;
}

double GaussianMixture::log_density(std::span<const double> row) const {
  double total = -INFINITY;
  for (const Component& component : components_) {
    const double term = log_term(component, row);
    total = std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
  }
  return total;
}

Row GaussianMixture::sample(Random& random) const {
  const Component& component = components_[draw_index(transformed(components_, &Component::weight), random)];
  std::vector<double> normal(ordered_.size());
  for (double& value : normal) value = random.normal();
  const std::vector<double> drawn = plus_scaled(component.root.times(normal), 1, component.mean);

  Row row(cube_->size());
  for (std::size_t index = 0; index < ordered_.size(); ++index) row[ordered_[index]] = drawn[index];
  for (std::size_t index = 0; index < categorical_.size(); ++index) {
    row[categorical_[index]] = static_cast<double>(draw_index(component.shares[index], random));
  }
  cube_->make_valid(row, random);
  return row;
}

}  // namespace trimtab
